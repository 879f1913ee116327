"""Compares a frame with the one before it, which shows a sudden error in the pose even where no object is mapped."""

from itertools import product

import numpy as np

from ..geometry.rigid import planar_pose
from ..util.arrays import Array
from .observation import Observation

_POINTS = 400
_MIN_OVERLAP = 40  # of those
_SUSPECT_SHARE = 0.08  # of the overlap that one frame shows and the other sees through
_EXPLAINED = 0.3  # of that share, which may remain under the right pose; a person who walks is explained by no pose
_TIE = 0.005  # shares that differ by less are as good, and the middle of their poses is taken
_SEARCH = (  # steps in x and y, in metres, and in heading: coarse turns, then shifts, then fine turns
    np.array([(0, 0, turn) for turn in np.radians(np.arange(-20, 21, 2))]),
    np.array([(x, y, 0) for x, y in product(np.arange(-2, 3) / 10, repeat=2)]),
    np.array([(0, 0, turn) for turn in np.radians(np.arange(-4, 5))]),
)


class ScanMatcher:
    """For one sensor."""

    def __init__(self) -> None:
        self._reference: tuple[Observation, Array] | None = None  # with its upright points

    def remember(self, observation: Observation) -> None:
        self._reference = observation, observation.upright_points(_POINTS)

    def find_error(self, observation: Observation, guess: Array | None) -> Array | None:
        """A transform (4, 4) of the sensor under which the two frames agree, if they do not as they are."""
        if self._reference is None or not observation.shows_free_space:
            return None
        reference, reference_points = self._reference
        points = observation.upright_points(_POINTS)

        def conflicts(errors: list[Array]) -> Array:
            forward = np.array(errors)
            backward = np.linalg.inv(forward)
            occupied, free = _counts(forward, points, reference) + _counts(backward, reference_points, observation)
            return np.where(occupied + free >= _MIN_OVERLAP, free / (occupied + free + 1), np.inf)

        [given] = conflicts([np.eye(4)])
        if not _SUSPECT_SHARE < given < np.inf:
            return None
        if guess is not None and conflicts([guess])[0] < _EXPLAINED * given:
            return guess
        x, y, _ = observation.sensor_origin
        to_sensor = planar_pose(-x, -y)
        best = np.zeros(3)  # a shift and a turn about the sensor
        for steps in _SEARCH:
            tried = best + steps
            costs = conflicts([planar_pose(x + along, y + across, turn) @ to_sensor for along, across, turn in tried])
            best = tried[costs <= costs.min() + _TIE].mean(0)
        error = planar_pose(x + best[0], y + best[1], best[2]) @ to_sensor
        return error if conflicts([error])[0] < _EXPLAINED * given else None


def _counts(transforms: Array, points: Array, seen_by: Observation) -> Array:
    """(2, T): after each of the transforms, how many points fall on surfaces and how many in free space."""
    moved = points @ transforms[:, :3, :3].transpose(0, 2, 1) + transforms[:, None, :3, 3]
    return np.asarray(np.sum(seen_by.visibility(moved), axis=2))
