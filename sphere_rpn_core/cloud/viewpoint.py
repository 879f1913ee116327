"""From where a cloud was seen, if from one place."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel

_PROBES = 128  # pairs of successive points that test the origin
_MAX_ORIGIN_ERROR = 0.01  # share of a pixel by which steps between pixels differ, as the median
_SEARCH_RUNS = 900
_RUN = 6  # pixels from the middle of a run to its ends
_MAX_RUN_LENGTH = 1.0  # metres, as the median; the points of a longer run are in no image's order
_MIN_RUNS = 30
_REWEIGHTINGS = 8
_RIDGE = 1e-9 * np.eye(2)  # a lone wall leaves the camera's place open
_MAX_PIXEL_ERROR = 0.12  # likewise for a camera that was searched for, whose lens and axis are not known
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
    if _is_camera_at_origin(xyz):
        return np.zeros(3)
    place = _camera_from_rows(xyz)
    if place is not None and np.linalg.norm(place) > _SAME_PLACE and _sees_all(sample - place):
        return place
    return np.zeros(3) if _lies_as_around_a_sensor(sample) and _sees_all(sample) else None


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


def _runs(xyz: Array, offsets: tuple[int, ...], count: int) -> Array:
    """(offsets, R, 3): the points at `offsets` from up to `count` scattered rows, where all of them are valid."""
    starts = len(xyz) - offsets[-1]
    rows = np.arange(min(count, starts)) * 2654435761 % max(starts, 1)
    runs = xyz[np.add.outer(offsets, rows)].astype(float)
    sizes = np.abs(runs) @ np.ones(3)
    return np.asarray(runs[:, ((sizes > 0) & (sizes < 1e12)).all(0)])


def _median(values: Array) -> Array:
    return np.asarray(np.partition(values, len(values) // 2, axis=0)[len(values) // 2])


def _is_camera_at_origin(xyz: Array) -> bool:
    """The usual case, quickly: on an image plane square to one of the axes, all steps between points are alike."""
    pairs = _runs(xyz, (0, 1), _PROBES)
    if pairs.shape[1] < _MIN_RUNS:
        return False
    depths = pairs[..., np.abs(pairs[0].sum(0)).argmax(), None]
    if not depths.all():
        return False
    first, second = pairs / depths
    steps = second - first
    usual = _median(steps)
    return bool(_median(np.abs(steps - usual).sum(1)) < _MAX_ORIGIN_ERROR * np.abs(usual).sum())


def _camera_from_rows(xyz: Array) -> Array | None:
    """Each image row lies in a plane through the camera. The planes share a line, along which pixels are even."""
    runs = _runs(xyz, (0, _RUN, 2 * _RUN), _SEARCH_RUNS)
    if runs.shape[1] < _MIN_RUNS:
        return None
    middle = _median(runs[0])
    before, points, after = runs - middle
    if _median(np.abs(after - before).sum(1)) > _MAX_RUN_LENGTH:
        return None
    normals = np.cross(before - points, after - points)
    sizes = np.linalg.norm(normals, axis=1)
    if _median(sizes) == 0:
        return None
    normals /= np.maximum(sizes, _median(sizes))[:, None]  # three points in a line say little about their plane

    weights = np.ones(len(normals))
    for _ in range(_REWEIGHTINGS):
        axes = np.linalg.eigh((normals.T * weights) @ normals)[1]
        weights = _robust_weights(normals @ axes[:, 0])
    along_rows = axes[:, 0]
    across = axes[:, 1:]
    on_line = across @ _robust_solve(normals @ across, (normals * points).sum(1), weights)

    rays = (points - on_line) @ across
    forward = across @ (rays.T @ (1 / (np.linalg.norm(rays, axis=1) + 1e-9)))
    depths = (np.array([points, after]) - on_line) @ forward
    in_front = (depths > 0).all(0)
    if in_front.sum() < _MIN_RUNS:
        return None
    first, second = (np.array([points, after]) @ along_rows)[:, in_front] / depths[:, in_front]
    terms = np.column_stack([np.diff(1 / depths[:, in_front], axis=0)[0], np.ones(len(first))])
    steps = second - first
    tolerance = _MAX_PIXEL_ERROR * _median(steps)  # most steps of a quantised depth say nothing, and fit any shift
    shift, pixel = _robust_solve(terms, steps, _robust_weights(steps - _median(steps), tolerance), tolerance)
    if not _median(np.abs(steps - terms @ [shift, pixel])) < _MAX_PIXEL_ERROR * abs(pixel):
        return None
    return np.asarray(middle + on_line + shift * along_rows)


def _robust_weights(errors: Array, tolerance: Array | float = 0) -> Array:
    squared = errors**2
    return np.asarray(1 / (1 + squared / (16 * _median(squared) + tolerance**2 + 1e-30)) ** 2)


def _robust_solve(terms: Array, targets: Array, weights: Array, tolerance: Array | float = 0) -> Array:
    """The (2,) coefficients of (R, 2) terms, by least squares that are weighed anew by their errors."""
    for _ in range(_REWEIGHTINGS):
        weighted = terms.T * weights
        solution = np.linalg.solve(weighted @ terms + _RIDGE, weighted @ targets)
        weights = _robust_weights(targets - terms @ solution, tolerance)
    return np.asarray(solution)


def _sees_all(points: Array) -> bool:
    """Whether a sensor at the origin could have seen these points: few of them lie behind others."""
    few = np.ascontiguousarray(points[:: len(points) // _HIDDEN_POINTS + 1])
    is_near = _median(np.linalg.norm(few[:: len(few) // 200 + 1], axis=1)) < _MAX_RANGE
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
