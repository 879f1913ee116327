"""From where a cloud was seen, if from one place."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel
from ..util.quantiles import median
from .pixel_order import find_camera, is_camera_at_origin

_SAME_PLACE = 0.1  # metres
_FEW_POINTS = 500
_NARROWEST_GAZE = 0.98  # the mean ray of a field of view of about 30 degrees
OPTICAL_COSINE = 0.6  # no camera with z up looks this far up, while an optical one may have depth in one corner only
_UNDER_ORIGIN = 0.05  # metres
_MIN_UNDER_SHARE = 0.03
_MAX_RANGE = 15.0  # metres, as the median over a sensor's points
_DIRECTIONS = 96  # bins to a quarter turn
_HIDDEN_POINTS = 5000
_SAME_RANGE = 0.2  # metres
_SAME_RANGE_PER_METER = 0.06
_MAX_HIDDEN_SHARE = 0.18


def find_sensor_origin(xyz: Array, sample: Array) -> Array | None:
    """(3,) in the cloud's coordinates, or None for a scan from many places. `sample` holds valid points of `xyz`.

    A camera's points give its place away as long as they are in the order of its pixels, with or without the invalid
    ones. Any other cloud can only be checked for whether the origin sees all of it.
    """
    if is_camera_at_origin(xyz):
        return np.zeros(3)
    place = find_camera(xyz)
    if place is not None and np.linalg.norm(place) > _SAME_PLACE and _sees_all(sample, place):
        return place
    return np.zeros(3) if _lies_as_around_a_sensor(sample) and _sees_all(sample, np.zeros(3)) else None


def _lies_as_around_a_sensor(sample: Array) -> bool:
    """Not as in a map's frame: far off in one direction, or all over z = 0."""
    few = sample[:: len(sample) // _FEW_POINTS + 1]
    gaze = mean_ray(few)
    if np.linalg.norm(gaze) > _NARROWEST_GAZE:
        return False
    return bool(gaze[2] > OPTICAL_COSINE or (few[:, 2] < -_UNDER_ORIGIN).mean() > _MIN_UNDER_SHARE)


def mean_ray(points: Array) -> Array:
    """(3,) the mean of the directions to them: nearly 1 long for a camera's points, and short for a lidar's."""
    return np.asarray((1 / (np.sqrt(np.einsum("ij,ij->i", points, points)) + 1e-9)) @ points / len(points))


def _sees_all(points: Array, sensor: Array) -> bool:
    """Whether a `sensor` (3,) could have seen these points: few of them lie behind others."""
    few = points[:: len(points) // _HIDDEN_POINTS + 1] - sensor
    is_near = median(np.linalg.norm(few[:: len(few) // 200 + 1], axis=1)) < _MAX_RANGE
    return bool(is_near and _hidden_share(few) <= _MAX_HIDDEN_SHARE)


@kernel
def _hidden_share(points: Array) -> float:
    """Of the directions that have several points, those in which they lie at different ranges."""
    ranges = np.zeros((6, _DIRECTIONS, _DIRECTIONS), np.float32)  # the faces of a cube around the origin
    state = np.zeros(ranges.shape, np.uint8)  # 1 with several points, 2 with a hidden one
    half = (_DIRECTIONS - 1) / 2
    shared = hidden = 0
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        if abs(x) >= max(abs(y), abs(z)):
            face, depth, u, v = 0, x, y, z
        elif abs(y) >= abs(z):
            face, depth, u, v = 2, y, x, z
        else:
            face, depth, u, v = 4, z, x, y
        if depth == 0:
            continue
        cell = face + (depth < 0), int((u / depth + 1) * half), int((v / depth + 1) * half)
        distance = np.sqrt(x * x + y * y + z * z)
        first = ranges[cell]
        if first == 0:
            ranges[cell] = distance
        elif state[cell] < 2:
            is_hidden = abs(distance - first) > _SAME_RANGE + _SAME_RANGE_PER_METER * min(first, 5)
            shared += state[cell] == 0
            hidden += is_hidden
            state[cell] = 1 + is_hidden
    return hidden / max(shared, 1)
