"""An object's surface as points that each view votes on, so that a stray label does not stay in its box."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.jit import kernel
from .observation import Observation

_MAX_POINTS, _MAX_SUPPORT, _MIN_SUPPORT = 1500, 8, -3
_SPACING, _SAME_PLACE = 0.05, 0.11  # metres
_AGAINST = 0.6  # a vote against weighs less, since a detection often covers only part of its object


@dataclass(frozen=True)
class Surface:
    candidates: Array  # (M, 3)
    support: Array  # (M,) views that gave each to the object, less those that saw its place and did not

    @classmethod
    def of(cls, points: Array) -> "Surface":
        return cls(points, np.ones(len(points)))

    @cached_property
    def points(self) -> Array:
        """The candidates that are believed."""
        return np.asarray(self.candidates[self.support >= min(1.5, self.support.max())])

    @cached_property
    def box(self) -> Box:
        return Box.around(self.points)

    def transformed(self, matrix: Array) -> "Surface":
        return Surface(transform_points(matrix, self.candidates), self.support)

    def seen(self, points: Array, observation: Observation) -> "Surface":
        """After a view in which the object was `points`."""
        there, through = observation.visibility(self.candidates)
        votes = np.where(_near(self.candidates, points, _SAME_PLACE), 1, -_AGAINST * there - 2.0 * through)
        return Surface(self.candidates, (self.support + votes).clip(_MIN_SUPPORT, _MAX_SUPPORT)).joined(
            Surface.of(points)
        )

    def joined(self, other: "Surface") -> "Surface":
        spacing = _SPACING if len(self.candidates) < _MAX_POINTS * 0.6 else _SAME_PLACE  # leave room for unseen sides
        new = ~_near(other.candidates, self.candidates, spacing)
        support = np.concatenate([self.support, other.support[new]])
        kept = np.argsort(-support, kind="stable")[:_MAX_POINTS]
        return Surface(np.concatenate([self.candidates, other.candidates[new]])[kept], support[kept])


@kernel
def _near(points: Array, others: Array, distance: float) -> Array:
    near, limit = np.empty(len(points), np.bool_), np.float32(distance * distance)
    ours = (points - others[0]).astype(np.float32)
    theirs = np.ascontiguousarray((others - others[0]).T).astype(np.float32)
    for row in range(len(ours)):
        x, y, z, count = ours[row, 0], ours[row, 1], ours[row, 2], 0
        for other in range(len(others)):  # no early exit, so that it is vectorised
            a, b, c = theirs[0, other] - x, theirs[1, other] - y, theirs[2, other] - z
            count += a * a + b * b + c * c < limit
        near[row] = count > 0
    return near
