"""Classes that a user has taught from a few frames, and how their objects are found.

Each is a linear classifier of patches. Its objects are connected groups of the voxels that it claims, so they owe
nothing to the sparse network, which may have seen only clutter there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..classes import Traits
from ..geometry.clusters import connected_components
from ..util.arrays import Array
from .patches import Taps

THRESHOLD = 0.5  # of the score, to which every taught class is calibrated
_SEED_PROBABILITY = 0.3  # voxels below it belong to no object
_PEAK_QUANTILE = 0.9  # an object's score comes from its best voxels, but not from the very best one
_EDGE_SHARE = 0.45  # of that score, at which the object ends
_LINK = 0.06  # metres; voxels connect through cubes of this side
_MIN_VOXELS = 4
_WELL_COVERED = 1.0  # patches; an object that fills fewer loses score
_HEIGHT_TOLERANCE = 0.35  # metres outside the heights at which it was taught, at which an object loses...
_SIZE_TOLERANCE = 0.8  # ...as at this logarithm of its size outside theirs...
_MAX_ODDNESS_LOSS = 0.35  # ...most of this share of its score


class PatchCoder(NamedTuple):
    """Turns the image model's features into short unit vectors, in which all directions vary alike."""

    mean: Tensor  # (channels,) of the last of the features' channels
    projection: Tensor  # (channels, code)

    def codes(self, patches: Tensor) -> Tensor:
        return normalize((patches[..., -len(self.mean) :].float() - self.mean) @ self.projection, dim=-1)


class Examples(NamedTuple):
    """The patches that a class was taught from. They are kept so that teaching again can add to them."""

    codes: Tensor  # (E, code)
    share: Tensor  # (E,) of each patch that the object fills
    frame: Tensor  # (E,) int64 checksum of the frame that it came from


@dataclass(frozen=True, eq=False, kw_only=True)
class TaughtClass:
    name: str
    traits: Traits
    weights: Tensor  # (code + 1,) with the bias last
    structure_veto: float  # from 0 to 1: how much it counts against a voxel that it looks like a wall or the floor
    heights: tuple[float, float] | None  # metres from the floor to the middle of the lowest and the highest taught
    radii: tuple[float, float]  # metres, of the smallest and the largest; see `spread`
    examples: Examples


class Voxels(NamedTuple):
    """The S voxels that one picture shows."""

    taps: Taps
    position: Array  # (S, 3) in the gravity-aligned frame
    coverage: Array  # (S,) how much of a patch each fills
    structure: Array  # (S,) the probability of wall or floor
    floor_known: bool


class TaughtObject(NamedTuple):
    score: float
    rows: Array  # of its voxels


def spread(points: Array) -> float:
    """An object's size: the root mean square distance of its points (N, 3) from their middle, in metres."""
    return float(np.sqrt(points.var(0).sum())) + 1e-3


def find_objects(taught: TaughtClass, codes: Tensor, voxels: Voxels) -> list[TaughtObject]:
    """In a picture whose patches have these `codes` (patches, code)."""
    by_patch = torch.sigmoid(codes @ taught.weights[:-1] + taught.weights[-1]).numpy()
    if by_patch.max() < _SEED_PROBABILITY:
        return []
    probability = np.einsum("ij,ij->i", by_patch.take(voxels.taps.patch.numpy()), voxels.taps.weight.numpy())
    probability *= 1 - taught.structure_veto * voxels.structure
    claimed = np.flatnonzero(probability > _SEED_PROBABILITY)
    component = connected_components(voxels.position[claimed], _LINK)
    objects = []
    for number in np.flatnonzero(np.bincount(component) >= _MIN_VOXELS):
        rows = claimed[component == number]
        peak = np.sort(probability[rows])[int(_PEAK_QUANTILE * len(rows))]
        rows = rows[probability[rows] > _EDGE_SHARE * peak]
        covered = min(1, voxels.coverage[rows].sum() / _WELL_COVERED) ** 0.5
        plausible = _plausibility(taught, voxels.position[rows], voxels.floor_known)
        objects.append(TaughtObject(float(peak * covered * plausible), rows))
    return objects


def _plausibility(taught: TaughtClass, points: Array, floor_known: bool) -> float:
    """Lower for an object of another size, or at another height, than those that were taught."""
    radius = spread(points)
    oddness = (np.log(radius / np.clip(radius, *taught.radii)) / _SIZE_TOLERANCE) ** 2
    if floor_known and taught.heights:
        height = points[:, 2].mean()
        oddness += ((height - np.clip(height, *taught.heights)) / _HEIGHT_TOLERANCE) ** 2
    return float(1 - _MAX_ODDNESS_LOSS * (1 - np.exp(-oddness)))
