"""The range to the nearest point in each direction from a sensor, which tells where space is free.

Points are in a frame with z up, and `origin` (3,) is the sensor's place in it.
"""

import numpy as np

from ..util.arrays import Array
from ..util.jit import inlined, kernel

SHAPE = (180, 61)  # bins of azimuth and of elevation, about two degrees each
_BIN_RADIANS = 0.035
_TOLERANCE = 0.12  # metres within which a range counts as the same...
_TOLERANCE_PER_METER = 0.02  # ...and how that grows with range
_POSE_ERROR = 0.06  # metres; space is free only if rays pass this far to every side of it
_BLIND_RANGE = 0.5  # metres; a depth camera gets no return from what is nearer


@inlined
def _direction(points: Array, row: int, origin: Array) -> tuple[int, int, float]:
    """The bins of azimuth and elevation, and the range."""
    x, y, z = points[row, 0] - origin[0], points[row, 1] - origin[1], points[row, 2] - origin[2]
    distance = np.sqrt(x * x + y * y + z * z) + 1e-9
    azimuth = np.copysign(1 - x / (abs(x) + abs(y) + 1e-9), y)  # rises with the angle, from -2 to 2
    return int((azimuth + 2) * (SHAPE[0] / 4 - 1e-3)), int((z / distance + 1) * (SHAPE[1] // 2)), distance


@kernel
def range_image(points: Array, origin: Array) -> Array:
    """From (N, 3) valid points. Directions without a point are infinite."""
    ranges = np.full(SHAPE, np.inf)
    for row in range(len(points)):
        azimuth, elevation, distance = _direction(points, row, origin)
        ranges[azimuth, elevation] = min(ranges[azimuth, elevation], distance)
    return ranges


@kernel
def look_up(points: Array, origin: Array, image: Array) -> Array:
    """(N,) what an image of `SHAPE` holds in the direction of each point."""
    values = np.empty(len(points), image.dtype)
    for row in range(len(points)):
        azimuth, elevation, _ = _direction(points, row, origin)
        values[row] = image[azimuth, elevation]
    return values


@kernel
def visibility(points: Array, origin: Array, ranges: Array) -> tuple[Array, Array]:
    """(N,) each: whether the sensor sees a surface at each point, and whether it sees free space there."""
    occupied = np.zeros(len(points), np.bool_)
    free = np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        azimuth, elevation, distance = _direction(points, row, origin)
        beyond = ranges[azimuth, elevation] - distance
        tolerance = _TOLERANCE + _TOLERANCE_PER_METER * distance
        occupied[row] = abs(beyond) <= tolerance
        if tolerance < beyond < np.inf and distance > _BLIND_RANGE:  # no return is no evidence
            bins = int(_POSE_ERROR / distance / _BIN_RADIANS + 0.5)
            free[row] = _nearest_around(ranges, azimuth, elevation, bins) > distance + tolerance / 2
    return occupied, free


@inlined
def _nearest_around(ranges: Array, azimuth: int, elevation: int, bins: int) -> float:
    nearest = np.inf
    for column in range(azimuth - bins, azimuth + bins + 1):
        for row in range(max(elevation - bins, 0), min(elevation + bins + 1, SHAPE[1])):
            nearest = min(nearest, ranges[column % SHAPE[0], row])
    return nearest
