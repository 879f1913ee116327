"""An object's surface as points that each view votes on, so that a stray label does not stay in its box."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.boxes import Box
from ..geometry.downsample import group_by_voxel
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.jit import kernel

_MAX_POINTS = 1000
_CROWDED = 0.6  # of those; from here on new points are spread wider, which leaves room for unseen sides
_SPACING = (0.015, 0.05)  # metres between points, for the smallest objects and for furniture
_POINTS_ACROSS = 12  # of a small object
_NEW_PLACE = 1.2  # spacings from every candidate, beyond which a point becomes one
_ON_SURFACE = 1.6  # spacings within which a point lies on a surface
_SAME_PLACE = 2.2  # spacings within which a point votes for a candidate
_MAX_SUPPORT = 8
_MIN_SUPPORT = -3
_BELIEVED = 1.5  # support; one view is not enough
_BELIEVED_SHARE = 0.3  # of the best candidate's support, likewise
_PART_CELL = 0.15  # metres; points in touching cells are one part...
_MAIN_PART = 0.2  # ...and a part with less than this share of the largest one's support is a stray
_ROWS = 4096  # more than a surface has points
_DISTANCE_STEPS = 2**18  # to a square metre


def spacing_for(box: Box) -> float:
    """Metres between the points that are kept of an object."""
    smallest, largest = _SPACING
    return min(max(float(box.size.max()) / _POINTS_ACROSS, smallest), largest)


@dataclass(frozen=True, eq=False)
class Surface:
    candidates: Array  # (M, 3)
    support: Array  # (M,) views that gave each to the object, less those that saw its place and did not

    @classmethod
    def of(cls, points: Array) -> "Surface":
        return cls(points, np.ones(len(points)))

    @cached_property
    def points(self) -> Array:
        """The candidates that are believed."""
        best = self.support.max()
        rows = np.flatnonzero(self.support >= min(max(_BELIEVED, _BELIEVED_SHARE * best), best))
        points = self.candidates[rows]
        return np.asarray(points[_in_main_parts(points, self.support[rows])])

    def transformed(self, matrix: Array) -> "Surface":
        return Surface(transform_points(matrix, self.candidates), self.support)

    def seen(self, points: Array, sensor_origin: Array, votes_against: Array, spacing: float) -> "Surface":
        """After a view in which the object was `points`. A candidate that is not among them gets `votes_against`."""
        rows, distances = _nearest(self.candidates, points)
        is_seen = distances < _SAME_PLACE * spacing
        gain = is_seen / (self.support.clip(1, _MAX_SUPPORT) + 1)
        candidates = _moved_along_rays(self.candidates, points[rows], sensor_origin, gain)
        support = (self.support + np.where(is_seen, 1, -votes_against)).clip(_MIN_SUPPORT, _MAX_SUPPORT)
        return Surface(candidates, support).joined(Surface.of(points), spacing)

    def joined(self, other: "Surface", spacing: float) -> "Surface":
        if len(self.candidates) > _CROWDED * _MAX_POINTS:
            spacing *= _SAME_PLACE / _NEW_PLACE
        new = _nearest(other.candidates, self.candidates)[1] > _NEW_PLACE * spacing
        candidates = np.concatenate([self.candidates, other.candidates[new]])
        support = np.concatenate([self.support, other.support[new]])
        if len(support) > _MAX_POINTS:
            kept = np.sort(np.argsort(-support, kind="stable")[:_MAX_POINTS])
            return Surface(candidates[kept], support[kept])
        return Surface(candidates, support)


def share_near(points: Array, surface: Array, spacing: float) -> float:
    """The share of the points (N, 3) that lie on the `surface` (M, 3)."""
    return np.count_nonzero(_nearest(points, surface)[1] < _ON_SURFACE * spacing) / len(points)


@kernel
def _moved_along_rays(points: Array, targets: Array, sensor_origin: Array, gain: Array) -> Array:
    """Averages out the noise in range, which would otherwise thicken a surface with every view."""
    moved = np.empty_like(points)
    for row in range(len(points)):
        along = 0.0
        squared_range = 1e-9
        for axis in range(3):
            ray = points[row, axis] - sensor_origin[axis]
            along += ray * (targets[row, axis] - points[row, axis])
            squared_range += ray * ray
        for axis in range(3):
            ray = points[row, axis] - sensor_origin[axis]
            moved[row, axis] = points[row, axis] + gain[row] * along / squared_range * ray
    return moved


@kernel
def _nearest(points: Array, others: Array) -> tuple[Array, Array]:
    """(N,) each: the row of the nearest of the `others` (M, 3), and its distance up to a metre."""
    rows = np.empty(len(points), np.int64)
    distances = np.empty(len(points))
    ours = (points - others[0]).astype(np.float32)
    theirs = np.ascontiguousarray((others - others[0]).T).astype(np.float32)
    for row in range(len(ours)):
        x, y, z = ours[row, 0], ours[row, 1], ours[row, 2]
        best = np.int32(2**31 - 1)  # the squared distance and the row in one integer, so that the loop is vectorised
        for other in range(len(others)):
            a, b, c = theirs[0, other] - x, theirs[1, other] - y, theirs[2, other] - z
            squared = np.int32(min(a * a + b * b + c * c, np.float32(1)) * np.float32(_DISTANCE_STEPS))
            best = min(best, np.int32(squared * _ROWS + other))
        rows[row] = best % _ROWS
        distances[row] = np.sqrt(best // _ROWS / _DISTANCE_STEPS)
    return rows, distances


@kernel
def _in_main_parts(points: Array, support: Array) -> Array:
    """(N,) whether each point is in a connected part of the footprint that has a fair share of the support."""
    footprint = points * np.array([1, 1, 0])
    cell_of_point, first_points = group_by_voxel(footprint, _PART_CELL)
    cells = np.floor(footprint[first_points] / _PART_CELL)
    part = np.full(len(cells), -1)
    pending = np.empty(len(cells), np.int64)
    for seed in range(len(cells)):
        if part[seed] >= 0:
            continue
        part[seed] = seed
        pending[0] = seed
        waiting = 1
        while waiting:
            waiting -= 1
            x, y, _ = cells[pending[waiting]]
            for cell in range(seed, len(cells)):
                if part[cell] < 0 and max(abs(cells[cell, 0] - x), abs(cells[cell, 1] - y)) < 2:
                    part[cell] = seed
                    pending[waiting] = cell
                    waiting += 1
    part_of_point = part[cell_of_point]
    weights = np.bincount(part_of_point, np.maximum(support, 1))
    return np.asarray(weights[part_of_point] >= _MAIN_PART * weights.max())
