"""What one frame shows, in the fixed frame: its objects, and the space that it saw to be empty."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cloud.surfaces import sample_points
from ..compiled import kernel
from ..results import Detections
from .placement import Placed
from .transforms import apply

_BINS = 90  # to half a turn; coarse, so that a small error in the pose does not look past a thin object
_POINTS = 500  # kept of each object


class Sighting(NamedTuple):
    label: str
    score: float
    points: Array  # (M, 3), evenly spread


@dataclass(frozen=True)
class Sight:
    stamp: int
    sightings: list[Sighting]
    to_fixed: Array  # (4, 4) from the sensor
    eye: Array  # (3,) in the fixed frame
    floor: float  # its height in the fixed frame
    nearest: Array  # range to the nearest point, by direction from the sensor
    blocked: Array  # (B, 2) places where something stands

    @classmethod
    def of(cls, placed: Placed, xyz: Array, found: Detections) -> "Sight":
        to_fixed = placed.to_fixed
        assert to_fixed is not None
        sample, floor = sample_points(xyz), float(apply(to_fixed, found.level.origin)[2])
        rows = np.flatnonzero(found.instance >= 0)
        rows = rows[:: len(rows) // 6000 | 1] if min((o.points for o in found.objects), default=0) > 2000 else rows
        owner, sightings = found.instance[rows], []
        for index, detected in enumerate(found.objects):
            own = rows[owner == index]
            points = xyz[own[:: len(own) // 1500 | 1]] if len(own) else detected.center[None]
            sightings.append(Sighting(detected.label, detected.score, evenly(apply(to_fixed, points), _POINTS)))
        around = apply(to_fixed, sample[:: len(sample) // 4000 + 1])
        standing = around[(around[:, 2] > floor + 0.1) & (around[:, 2] < floor + 1.5)] * [1, 1, 0]
        nearest = _nearest_by_direction(sample if placed.in_sensor_frame else sample[:0])
        blocked = evenly(standing, 1000, 0.1)[:, :2]
        return cls(placed.frame.stamp, sightings, to_fixed, apply(to_fixed, placed.eye), floor, nearest, blocked)

    def visibility(self, points: Array) -> tuple[Array, Array]:
        """(N,) each: whether the sensor sees a surface at each point, and whether it sees through its place."""
        return _compare((points - self.eye) @ self.to_fixed[:3, :3], self.nearest)  # type: ignore[no-any-return]


def evenly(points: Array, most: int, spacing: float = 0.05) -> Array:
    """At most `most` of the points, no two in one cell."""
    rows = _first_in_each_cell(np.ascontiguousarray(points, np.float64), spacing)
    return np.asarray(points[rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]])


@kernel
def _first_in_each_cell(points: Array, spacing: float) -> Array:
    seen, rows, count = {1 << 62}, np.empty(len(points), np.int64), 0  # the first key, which no cell has, types the set
    for row in range(len(points)):
        key = 0
        for axis in range(3):
            key = key * 1_000_003 + int(np.floor(points[row, axis] / spacing))
        seen.add(key)
        rows[count] = row
        count = len(seen) - 1
    return rows[:count]


@kernel
def _direction(points: Array, row: int) -> tuple[int, int, float]:
    x, y, z = points[row, 0], points[row, 1], points[row, 2]
    reach = np.sqrt(x * x + y * y + z * z) + 1e-9
    around = np.copysign(1 - z / (abs(x) + abs(z) + 1e-9), x)  # rises with the angle about y, from -2 to 2
    return int((around + 2) * (_BINS / 2 - 1e-3)), int((y / reach + 1) * (_BINS / 3)), reach


@kernel
def _nearest_by_direction(points: Array) -> Array:
    nearest = np.full((2 * _BINS, _BINS), np.inf)
    for row in range(len(points)):
        around, along, reach = _direction(points, row)
        nearest[around, along] = min(nearest[around, along], reach)
    return nearest


@kernel
def _compare(points: Array, nearest: Array) -> tuple[Array, Array]:
    there, through = np.empty(len(points), np.bool_), np.empty(len(points), np.bool_)
    for row in range(len(points)):
        around, along, reach = _direction(points, row)
        beyond, tolerance = nearest[around, along] - reach, 0.12 + 0.02 * reach
        there[row], through[row] = abs(beyond) <= tolerance, tolerance < beyond < np.inf  # no return is no evidence
    return there, through
