"""What goes into an engine and what comes out of it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from ..util.arrays import Array

# A convolution reads "same": the 27 neighbors at its own level (submanifold); "down": its 8 children at the level
# below; "up": its parent at the level above, with one weight for each of the 8 places; "point": only itself.
Kind = Literal["same", "down", "up", "point"]
OFFSETS: dict[Kind, int] = {"same": 27, "down": 8, "up": 8, "point": 1}
MOMENTS = 8
# From sums of uint8 channels, and of their sum's square, to the units of `Grid.moments`.
COLOR_UNIT = 1 / 255
SQUARED_BRIGHTNESS_UNIT = 1 / (3 * 255) ** 2


class Scan(NamedTuple):
    xyz: Array  # (N, 3) float32 metres; invalid points are not finite, or all zero
    rgb: Array | None  # (N, 3) uint8
    to_gravity: Array  # (3, 4) float32, into a frame with z up and the floor at zero


@dataclass
class Grid:
    """A batch of scans as voxels, in Morton order at every level. Rows of scan -1 are padding."""

    voxel_size: float
    scans: int
    voxel_of_point: Tensor  # (N,) int32 over all scans in turn; -1 for an invalid point
    # (V, MOMENTS) means over a voxel's points: place in the voxel from 0 to 1 (3), color from 0 to 1 (3),
    # squared brightness, and 1 where there is color.
    moments: Tensor
    cells: list[Tensor]  # for each level (V, 4) int32: scan, x, y, z
    parents: list[Tensor]  # for each level but the last (V,) int32: the row at the next level
    cache: dict[Any, Any] = field(default_factory=dict)  # the engine's neighbor tables

    def centers(self, level: int) -> Tensor:
        """(V, 3) metres."""
        return (self.cells[level][:, 1:] + 0.5) * (self.voxel_size * (1 << level))

    def positions(self) -> Tensor:
        """(V, 3) metres: the mean of the points in each voxel of level 0."""
        return (self.cells[0][:, 1:] + self.moments[:, :3]) * self.voxel_size


class Filter(NamedTuple):
    """A convolution's parameters in the form that its engine reads."""

    weight: Any
    bias: Tensor  # (out,) float32


class Spheres(NamedTuple):
    """(scans, K, ...) spheres, best first. Padding has a negative score."""

    geometry: Tensor  # center and radius
    score: Tensor
    label: Tensor  # int64

    def take(self, index: Tensor) -> "Spheres":
        """Rows `index` (scans, K) of each scan; -1 gives padding."""
        rows = index.clamp(min=0)
        score = torch.where(index < 0, -1.0, self.score.gather(1, rows))
        return Spheres(self.geometry.gather(1, rows[..., None].expand(-1, -1, 4)), score, self.label.gather(1, rows))


class Voxels(NamedTuple):
    """What the semantic subnet says about each voxel of level 0."""

    scan: Tensor  # (V,) int32
    position: Tensor  # (V, 3)
    vote: Tensor  # (V, 3) where it puts the center of its object
    probability: Tensor  # (V, classes)


class MergeRule(NamedTuple):
    reach: float  # a sphere may take voxels within this many radii...
    min_probability: float  # ...that are at least this likely to have its class
    sharpness: float  # see `formulas.claim`


class Merged(NamedTuple):
    instance: Tensor  # (V,) int32 index into its scan's spheres, or -1
    # (scans, K, 4) for each sphere: voxels won, their summed probability, the summed claims on them, and the summed
    # claims on all voxels that it could take
    statistics: Tensor
