"""Simulated depth cameras and lidars, with the faults of real ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from ...classes import CLASSES
from ...data.sample import UNKNOWN_INSTANCE, Sample
from ...geometry.rigid import yaw_rotation
from ...util.arrays import Array
from .rng import Rng
from .scene import Scene, noise, surface_color
from .shapes import Point

_OPTICAL_AXES = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_ADRIFT = 0.15  # metres from its surface, beyond the noise
_EDGE_STEP = 0.05  # metres between neighboring pixels
_CLUTTER = CLASSES.index("clutter")


def camera_pose(position: Point, yaw: float, pitch: float) -> Array:
    """(4, 4) from optical axes to the room. A positive `pitch` looks down."""
    cos, sin = np.cos(pitch), np.sin(pitch)
    pose = np.eye(4)
    pose[:3, :3] = yaw_rotation(yaw) @ [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]] @ _OPTICAL_AXES
    pose[:3, 3] = position
    return pose


@dataclass(frozen=True)
class Lighting:
    lamp: Array
    ambient: float = 0.6


@dataclass(frozen=True)
class Camera:
    """`kind` is how depth goes wrong: "structured" light, "stereo", or "filled" for holes painted over."""

    width: int = 640
    height: int = 480
    field_of_view: float = 60  # degrees, across
    kind: str = "structured"
    noise: float = 0.002  # metres of depth error at 1 m; it grows with the square of the range
    reach: float = 8
    window: float = 0  # share of the image's width that stereo matches at once; narrower gaps are bridged

    @classmethod
    def random(cls, rng: Rng, kind: str | None = None) -> "Camera":
        """A camera of just enough resolution for training."""
        kind = kind or rng.pick(["structured"] * 2 + ["stereo"] * 2 + ["filled"] * 3)
        if kind == "dense_stereo":  # slow, but only here are slats and thin legs smeared as a real camera smears them
            width, height = rng.pick([(848, 480), (848, 480), (1280, 720)])
            return cls(width, height, rng(75, 90), "stereo", rng(0.001, 0.005))
        if kind == "stereo":
            width, height = rng.pick([(272, 160), (320, 180), (424, 240)])
            return cls(width, height, rng(68, 90), kind, rng(0.001, 0.006), rng(4, 8))
        return cls(216, 162, rng(54, 66), kind, rng(0.0004, 0.0025), 10 if kind == "filled" else rng(4.5, 9))

    def rays(self) -> Array:
        """(height * width, 3) in optical axes, with z = 1."""
        focal = self.width / 2 / np.tan(np.radians(self.field_of_view) / 2)
        v, u = np.mgrid[: self.height, : self.width].reshape(2, -1)
        return np.column_stack(
            [(u - (self.width - 1) / 2) / focal, (v - (self.height - 1) / 2) / focal, np.ones(len(u))]
        )

    def look(self, scene: Scene, pose: Array, lighting: Lighting, rng: Rng) -> Sample:
        """One organised frame in optical axes, with NaN where there is no depth."""
        rays = self.rays()
        image = (self.height, self.width)
        directions = rays @ pose[:3, :3].T
        hits = scene.cast(pose[:3, 3], directions)
        light = scene.light(hits, lighting.lamp, lighting.ambient, rng.numpy)
        color = surface_color(hits, ndimage.gaussian_filter(light.reshape(image), 2.2).ravel())
        color *= np.clip(rng(0.35, 0.6) / color.mean(), 0.6, 1.8) ** rng(0.4, 1)  # automatic exposure
        color = ndimage.shift(color.reshape(*image, 3), (rng.about(0.4), rng.about(0.6), 0), order=0, mode="nearest")
        rgb = (255 * (color + rng.numpy.normal(0, rng(0, 0.012), color.shape))).clip(0, 255).astype(np.uint8)

        grazing = -np.einsum("ij,ij->i", hits.normals, directions) / np.linalg.norm(directions, axis=1)
        patches = 0.5 + 0.5 * np.tanh(noise(hits.points * 6 + rng(0, 30)))
        lost = (grazing < rng(0.02, 0.2)) | (patches < hits.material[:, 9]) | (hits.distance > self.reach)
        ragged = np.indices(image) + np.array([self._blotches(1, rng) for _ in "vu"]) * rng(0.1, 0.6) * self._pixel
        source = np.ravel_multi_index(tuple(ragged.round().astype(int)), image, mode="clip")  # edges are never straight
        true = hits.distance.clip(0.1, 50)[source]
        depth = self._measure(true, lost[source], rng)
        xyz = (rays * np.where(depth > 0.25, depth, np.nan).reshape(-1, 1)).astype(np.float32)
        # Smeared edges and filled holes leave points in mid-air, which would stretch an object's sphere to the wall.
        adrift = np.abs(depth - true) > _ADRIFT + 3 * self.noise * true**2
        label = hits.label[source]
        instance = hits.instance[source]
        if self.kind == "stereo":
            label[adrift] = _CLUTTER
            instance[adrift] = 0
        elif self.kind == "filled":  # they keep their class, as they do in images that people have labeled
            instance[adrift & (instance > 0)] = UNKNOWN_INSTANCE
        return Sample(xyz, rgb.reshape(-1, 3), label.ravel(), instance.ravel())

    @property
    def _pixel(self) -> float:
        """Faults have a size on the image, whatever its resolution: this many pixels make one unit of it."""
        return self.width / 216

    def _blotches(self, size: float, rng: Rng) -> Array:
        white = rng.numpy.standard_normal((self.height, self.width), np.float32)
        field = ndimage.gaussian_filter(white, size * self._pixel)
        return np.asarray(field / field.std())

    def _measure(self, depth: Array, lost: Array, rng: Rng) -> Array:
        inverse = 1 / depth
        pixel = self._pixel
        blotches = partial(self._blotches, rng=rng)
        step = np.abs(np.diff(inverse, axis=1, append=inverse[:, -1:]))
        lost = lost | ndimage.binary_dilation(step > 0.04, np.ones((1, 2), bool), mask=blotches(3) > rng(-1, 1))
        if self.kind == "filled" and not lost.all():
            nearest = ndimage.distance_transform_edt(lost, return_distances=False, return_indices=True)
            inverse = inverse[tuple(nearest)]
            inverse = np.where(lost, ndimage.gaussian_filter(inverse, 2 * pixel), inverse)
            lost = np.zeros_like(lost)
        if self.window:
            side = max(1, round(self.window * self.width))
            inverse = ndimage.gaussian_filter(ndimage.grey_closing(inverse, (side, side)), side / 8)
        if self.kind == "stereo":
            inverse = inverse + self.noise * blotches(rng(1, 3))
            lost |= blotches(2) > rng(1.8, 3.5)
        else:
            level = 1.5 * self.noise
            inverse = np.round((inverse + 0.4 * self.noise * (blotches(0.6) + blotches(20))) / level) * level
        if self.kind != "structured":
            inverse = ndimage.gaussian_filter(inverse, rng(0.2, 0.8) * pixel)  # smeared edges
        return np.where(lost, np.nan, 1 / inverse.clip(0.02))


def with_denser_edges(view: Sample, camera: Camera, factor: float, rng: Rng) -> Sample:
    """A `camera`'s frame as if it had `factor` times the pixels each way, and no longer organised.

    More pixels add nothing to a surface's voxels, but fill the space that a smeared edge spans. So only edges get them.
    """
    pixels = np.arange(len(view)).reshape(camera.height, camera.width)
    corners = np.stack([pixels[:-1, :-1], pixels[:-1, 1:], pixels[1:, :-1], pixels[1:, 1:]], 2).reshape(-1, 4)
    corners = corners[np.ptp(view.xyz[corners, 2], axis=1) > _EDGE_STEP]
    corners = corners[rng.numpy.integers(len(corners) or 1, size=int(len(corners) * (factor**2 - 1)))]
    down, right = rng.numpy.random((2, len(corners)))
    weights = np.column_stack([(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right])
    nearest = view[corners[np.arange(len(corners)), weights.argmax(1)]]
    weights /= view.xyz[corners, 2]  # it is disparity that gets smeared
    xyz = np.einsum("ij,ijk->ik", weights / weights.sum(1, keepdims=True), view.xyz[corners]).astype(np.float32)
    adrift = np.abs(xyz[:, 2] - nearest.xyz[:, 2]) > _ADRIFT / 2
    added = Sample(xyz, nearest.rgb, np.where(adrift, _CLUTTER, nearest.label), np.where(adrift, 0, nearest.instance))
    return Sample.joined([view, added])


def lidar_sweep(scene: Scene, position: Array, rng: Rng) -> Sample:
    """One colorless turn of a spinning lidar, in the room's coordinates."""
    rings, spread = rng.pick([(32, 22), (64, 22), (64, 45), (128, 45)])
    pitch, yaw = np.meshgrid(np.radians(np.linspace(-spread, spread, rings)), np.linspace(0, 2 * np.pi, 720))
    directions = np.dstack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)]).reshape(-1, 3)
    hits = scene.cast(position, directions)
    xyz = hits.points + directions * rng.numpy.normal(0, rng(0.003, 0.02), (len(directions), 1))
    seen = (hits.distance > 0.3) & (hits.distance < 30) & (hits.material[:, 9] < 0.5)
    return Sample(xyz.astype(np.float32), None, hits.label, hits.instance)[seen]


def fused_scan(scene: Scene, spots: Array, lighting: Lighting, rng: Rng) -> Sample:
    """A whole room as a reconstruction from a hand-held camera gives it, in the room's coordinates."""
    stations = 24
    rays = int(np.clip(len(spots) * 1.2, 2500, 7000))
    origins = np.column_stack([rng.numpy.choice(spots, stations), rng.numpy.uniform(0.9, 1.8, stations)])
    directions = rng.numpy.normal(size=(stations * rays, 3)) - [0, 0, 0.35]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hits = scene.cast(np.repeat(origins, rays, 0), directions)
    light = 0.75 + 0.15 * noise(hits.points) + 0.2 * hits.normals @ rng.numpy.normal(0, 0.6, 3) * lighting.ambient
    rgb = (255 * surface_color(hits, light)).clip(0, 255).astype(np.uint8)
    xyz = hits.points + hits.normals * (noise(hits.points * 5, 1) * rng(0.001, 0.008))[:, None]
    seen = (hits.distance < 4.5) & (hits.material[:, 9] < 0.5) & (noise(hits.points * 2, 2) < rng(1.5, 3))
    seen &= hits.points[:, 2] < rng.pick([2.2, 9])
    return Sample(xyz.astype(np.float32), rgb, hits.label, hits.instance)[seen]
