"""The range to the nearest point in each direction from a sensor, which tells where space is free."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel

_BINS = 90  # to half a turn; coarse, so that a small error in the pose does not look past a thin object
_TOLERANCE = 0.12  # metres within which a range counts as the same...
_TOLERANCE_PER_METER = 0.02  # ...and how that grows with range


@kernel
def _direction(points: Array, row: int) -> tuple[int, int, float]:
    x, y, z = points[row, 0], points[row, 1], points[row, 2]
    distance = np.sqrt(x * x + y * y + z * z) + 1e-9
    azimuth = np.copysign(1 - z / (abs(x) + abs(z) + 1e-9), x)  # rises with the angle about y, from -2 to 2
    return int((azimuth + 2) * (_BINS / 2 - 1e-3)), int((y / distance + 1) * (_BINS / 3)), distance


@kernel
def range_image(points: Array) -> Array:
    """From (N, 3) valid points around a sensor at the origin. Directions without a point are infinite."""
    ranges = np.full((2 * _BINS, _BINS), np.inf)
    for row in range(len(points)):
        azimuth, elevation, distance = _direction(points, row)
        ranges[azimuth, elevation] = min(ranges[azimuth, elevation], distance)
    return ranges


@kernel
def visibility(points: Array, ranges: Array) -> tuple[Array, Array]:
    """(N,) each: whether the sensor sees a surface at each point, and whether it sees free space there."""
    occupied = np.empty(len(points), np.bool_)
    free = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        azimuth, elevation, distance = _direction(points, row)
        beyond = ranges[azimuth, elevation] - distance
        tolerance = _TOLERANCE + _TOLERANCE_PER_METER * distance
        occupied[row] = abs(beyond) <= tolerance
        free[row] = tolerance < beyond < np.inf  # no return is no evidence
    return occupied, free
