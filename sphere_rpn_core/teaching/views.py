"""Labelled views for training on pictures, and random changes that make one view look like many."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor

from ..cloud.checks import valid_points
from ..cloud.gravity import GravityFrame
from ..data.sample import UNLABELED, Sample
from ..errors import InputError
from ..geometry.downsample import group_by_voxel
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..vision.image_model import Features
from ..vision.patches import Projected, Taps, patch_shapes, project, taps_of
from ..vision.picture import Picture, Pinhole, filled, picture_of

_VOXEL = 0.05  # metres, as the detector has them
_POINTS_KEPT = 30_000  # of a view
_ASPECTS = (4 / 3, 4 / 3, 4 / 3, 16 / 9, 16 / 9, 3 / 4)
_MIN_CROP = 0.5  # of the picture's side
_WHOLE_SHARE = 0.25  # of the changed views that are not zoomed
_GRAY_SHARE = 0.08  # as from a stereo camera without colour
_HOLED_SHARE = 0.25  # as rebuilt from a cloud with holes
_COARSE_SHARE = 0.15  # as from a cloud of few points


class FeatureModel(Protocol):
    """The image model, or a teacher."""

    def features(self, pixels: Array) -> Features: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class LabeledView:
    name: str
    picture: Picture  # upright
    gravity_frame: GravityFrame
    voxels: Array  # (V, 3) in the gravity-aligned frame; none if there is no depth
    points: Array  # (N, 3) in the same, spread evenly over the picture
    label: Array  # (N,) index into the dataset's classes, or UNLABELED

    @classmethod
    def of(cls, name: str, sample: Sample, gravity_frame: GravityFrame) -> "LabeledView":
        picture = picture_of(sample.xyz, sample.rgb, gravity_frame)
        if picture is None:
            raise InputError(f"{name} is not a single view in colour, so it has no picture to learn from")
        rows = np.flatnonzero(valid_points(sample.xyz))
        rows = np.random.default_rng(0).permutation(rows)[: 3 * _POINTS_KEPT]
        positions = transform_points(gravity_frame.matrix, sample.xyz[rows]).astype(np.float32)
        return cls(
            name=name,
            picture=picture,
            gravity_frame=gravity_frame,
            voxels=positions[group_by_voxel(positions, _VOXEL)[1]],
            points=positions[:_POINTS_KEPT].copy(),
            label=sample.label[rows[:_POINTS_KEPT]],
        )


class Example(NamedTuple):
    """What the head reads of one view, with the answers."""

    features: Features  # in bfloat16
    shapes: Tensor
    taps: Taps
    height: Tensor  # (N,) metres
    floor_known: bool
    label: Tensor  # (N,)


def example_of(view: LabeledView, model: FeatureModel, points: int) -> Example | None:
    """With that many labelled `points`, some perhaps twice. None if the picture shows none."""
    rows, projected = project(view.picture, view.points, view.gravity_frame)
    labeled = np.flatnonzero(view.label[rows] != UNLABELED)
    if len(labeled) == 0:
        return None
    chosen = np.resize(labeled, points)
    projected = Projected(*(column[chosen] for column in projected))
    features = model.features(view.picture.pixels)
    shapes = patch_shapes(project(view.picture, view.voxels, view.gravity_frame)[1], *features.patches.shape[:2])
    return Example(
        features=Features(features.patches.bfloat16(), features.scene.bfloat16()),
        shapes=shapes,
        taps=taps_of(projected, shapes)[0],
        height=torch.from_numpy(projected.position[:, 2].copy()),
        floor_known=view.gravity_frame.floor is not None,
        label=torch.from_numpy(view.label[rows[chosen]]),
    )


def changed(view: LabeledView, rng: Generator, toward: Array | None = None) -> LabeledView:
    """As another camera might have seen it. The crop holds the point `toward` (3,), if there is one."""
    picture = _cropped(view.picture, rng, None if toward is None else view.gravity_frame.to_cloud(toward))
    if rng.random() < 0.5:
        picture = _mirrored(picture)
    pixels = _recolored(picture.pixels, rng)
    if rng.random() < _COARSE_SHARE:
        step = rng.integers(2, 4)
        pixels = pixels[::step, ::step].repeat(step, 0).repeat(step, 1)[: pixels.shape[0], : pixels.shape[1]]
    picture = replace(picture, pixels=pixels)
    if rng.random() < _HOLED_SHARE:
        return _with_holes(replace(view, picture=picture), rng)
    return replace(view, picture=picture)


def _cropped(picture: Picture, rng: Generator, toward: Array | None) -> Picture:
    size = np.array(picture.pixels.shape[1::-1])  # width and height
    aspect = rng.choice(_ASPECTS)
    zoom = 1 if rng.random() < _WHOLE_SHARE else rng.uniform(_MIN_CROP, 1)
    height = min(size[1], size[0] / aspect) * zoom
    crop = np.array([height * aspect, height]).astype(int)
    corner = rng.uniform(0, size - crop + 1)
    if toward is not None:
        corner = (picture.project(toward[None])[0] - rng.uniform(0.15, 0.85, 2) * crop).clip(0, size - crop)
    left, top = corner.astype(int)
    fx, fy, cx, cy = picture.camera
    pixels = picture.pixels[top : top + crop[1], left : left + crop[0]]
    return Picture(pixels, Pinhole(fx, fy, cx - left, cy - top), picture.to_camera)


def _mirrored(picture: Picture) -> Picture:
    fx, fy, cx, cy = picture.camera
    return Picture(picture.pixels[:, ::-1], Pinhole(-fx, fy, picture.pixels.shape[1] - 1 - cx, cy), picture.to_camera)


def _recolored(pixels: Array, rng: Generator) -> Array:
    """Another exposure, contrast and white balance."""
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.06, 3))
    curves = (255 * gains[:, None] * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))).clip(0, 255)
    channels = [1, 1, 1] if rng.random() < _GRAY_SHARE else [0, 1, 2]
    return np.stack([curves[channel].astype(np.uint8).take(pixels[..., channel]) for channel in channels], 2)


def _with_holes(view: LabeledView, rng: Generator) -> LabeledView:
    """Blotches without depth, in which a rebuilt picture has no colour of its own either."""
    picture = view.picture
    height, width, _ = picture.pixels.shape
    field = ndimage.zoom(rng.normal(size=(rng.integers(5, 20),) * 2), 6, order=1)
    rows = np.arange(height) * len(field) // height
    columns = np.arange(width) * len(field) // width
    known = (field < rng.uniform(0.6, 1.3))[rows][:, columns]

    def kept(positions: Array) -> Array:
        shown, projected = project(picture, positions, view.gravity_frame)
        across, down = (projected.place.clip(0, 0.999) * [width, height]).astype(int).T
        return np.asarray(shown[known[down, across]])

    points = kept(view.points)
    pixels = filled(picture.pixels, known) if rng.random() < 0.6 else picture.pixels
    return replace(
        view,
        picture=replace(picture, pixels=pixels),
        voxels=view.voxels[kept(view.voxels)],
        points=view.points[points],
        label=view.label[points],
    )
