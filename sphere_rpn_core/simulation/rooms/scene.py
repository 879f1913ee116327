"""Casts rays into a Shape, and colors what they hit."""

from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.ndimage import map_coordinates

from ...classes import CLASSES, OBJECT_CLASSES
from ...data.boxes import box_matrix
from ...geometry.rigid import yaw_rotation
from ...util.arrays import Array
from .shapes import Shape

_NOISE = np.random.default_rng(0).normal(0, 1.6, (3, 32, 32, 32)).astype(np.float32)


def noise(points: Array, channel: int = 0) -> Array:
    """Smooth noise of about unit deviation, with one cell to a unit of `points` (N, 3)."""
    return np.asarray(map_coordinates(_NOISE[channel], points.T % 31, order=1))


@dataclass(frozen=True)
class Hits:
    """One row for each ray. A ray that hits nothing has an infinite distance."""

    distance: Array  # in lengths of the ray's direction
    points: Array
    normals: Array  # towards the ray's origin
    label: Array  # index into CLASSES
    instance: Array  # from 1; 0 for the background
    material: Array  # (N, 10), the fields of Material

    def label_names(self) -> list[str]:
        return [CLASSES[index] for index in self.label]


class Scene:
    def __init__(self, shape: Shape) -> None:
        parts = shape.parts
        starts = np.cumsum([0] + [len(part.vertices) for part in parts])
        vertices = np.concatenate([part.vertices for part in parts]).astype(np.float32)
        faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)])
        self._embree = EmbreeScene()
        TriangleMesh(self._embree, vertices, faces.astype(np.int32))
        self._part_of_face = np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts])
        self.objects = list(dict.fromkeys(part.annotation for part in parts if part.annotation.label in OBJECT_CLASSES))
        numbers = {annotation: number for number, annotation in enumerate(self.objects, 1)}
        self._instance = np.array([numbers.get(part.annotation, 0) for part in parts], np.int32)
        self._label = np.array([CLASSES.index(part.annotation.label) for part in parts], np.uint8)
        self._material = np.array([part.material for part in parts], np.float32)
        of_vertex = np.repeat(self._instance, np.diff(starts))
        self.object_vertices = [vertices[of_vertex == number] for number in numbers.values()]

    def boxes(self) -> dict[int, Array]:
        """Each instance's whole box, as in `Sample.boxes`."""
        boxes = {}
        for instance, (annotation, vertices) in enumerate(zip(self.objects, self.object_vertices, strict=True), 1):
            heading = annotation.yaw - np.pi / 2
            own = vertices @ yaw_rotation(heading)
            center = yaw_rotation(heading) @ (own.min(0) + own.max(0)) / 2
            boxes[instance] = box_matrix(center, np.ptp(own, axis=0), heading)
        return boxes

    def cast(self, origins: Array, directions: Array) -> Hits:
        origins, directions = self._rays(origins, directions)
        found = self._embree.run(origins, directions, output=1)
        hit = found["primID"] >= 0
        part = self._part_of_face[found["primID"]]
        normals = np.where(hit[:, None], found["Ng"], np.array([0, 0, 1], np.float32))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
        normals *= -np.sign(np.einsum("ij,ij->i", normals, directions))[:, None]
        points = origins + directions * np.where(hit, found["tfar"], 0)[:, None]
        distance = np.where(hit, found["tfar"], np.inf)
        return Hits(distance, points, normals, self._label[part], self._instance[part], self._material[part])

    def free_distance(self, origins: Array, directions: Array) -> Array:
        return np.asarray(self._embree.run(*self._rays(origins, directions), query="DISTANCE"))

    def light(self, hits: Hits, lamp: Array, ambient: float, rng: np.random.Generator) -> Array:
        """(N,) brightness from one lamp with shadows, and from ambient light that corners keep out."""
        lifted = hits.points + 0.01 * hits.normals
        towards = lamp + rng.normal(0, 0.12, lifted.shape) - lifted
        distance = np.linalg.norm(towards, axis=1)
        facing = (np.einsum("ij,ij->i", hits.normals, towards) / distance).clip(0)
        direct = facing * (self.free_distance(lifted, towards) > 1) * 2.2 / (1 + (distance / 2) ** 1.5)
        openness = self.free_distance(lifted, hits.normals + rng.normal(0, 0.5, lifted.shape)).clip(0, 0.5) * 2
        return np.asarray(ambient * (0.4 + 0.6 * openness) * (1 + 0.12 * noise(hits.points)) + (1 - ambient) * direct)

    @staticmethod
    def _rays(origins: Array, directions: Array) -> tuple[Array, Array]:
        origins = np.broadcast_to(origins, directions.shape)
        return np.ascontiguousarray(origins, np.float32), np.ascontiguousarray(directions, np.float32)


def surface_color(hits: Hits, light: Array) -> Array:
    """(N, 3) from 0 to about 1."""
    color, contrast, colorful, grain, glow = np.split(hits.material[:, :9], [3, 4, 5, 8], axis=1)
    cells = hits.points * grain + 97 * color
    pattern = np.tanh(1.5 * noise(cells))[:, None]
    hue = np.zeros_like(color)
    varied = colorful[:, 0] > 0
    hue[varied] = np.outer(noise(cells[varied], 1), [1, 0, -1]) + np.outer(noise(cells[varied], 2), [-0.3, 0.5, -0.3])
    shown = light[:, None].clip(0.02) ** 0.6
    return np.asarray((color * (1 + contrast * pattern) + colorful * hue) * (glow + (1 - glow) * shown))
