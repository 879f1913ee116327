"""Where a camera stood, from its points. They give it away as long as they are in the order of its pixels."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel
from ..util.quantiles import median
from .surfels import least_direction

_PROBES = 128  # pairs of successive points that test the origin
_MAX_ORIGIN_ERROR = 0.01  # share of a pixel by which steps between pixels differ, as the median
_MAX_PIXEL_ERROR = 0.12  # likewise for a camera that was searched for, whose lens and axis are not known
_SEARCH_RUNS = 900
_RUN = 6  # pixels from the middle of a run to its ends
_MAX_RUN_LENGTH = 1.0  # metres, as the median; the points of a longer run are in no image's order
_MIN_RUNS = 30
_TYPICAL_RUNS = 200  # enough for a median, since the runs are scattered
_REWEIGHTINGS = 8
_INVERSE_ITERATIONS = 4
_RIDGE = 1e-9  # a lone wall leaves the camera's place open


def is_camera_at_origin(xyz: Array) -> bool:
    """The usual case, quickly: on an image plane square to one of the axes, all steps between points are alike."""
    pairs = _runs(xyz, 2, 1, _PROBES)
    return len(pairs) >= _MIN_RUNS and bool(_has_even_steps(pairs))


def find_camera(xyz: Array) -> Array | None:
    """(3,). Each image row lies in a plane through the camera. The planes share a line, along which pixels are even."""
    runs = _runs(xyz, 3, _RUN, _SEARCH_RUNS)
    if len(runs) < _MIN_RUNS:
        return None
    middle = _center(runs)
    normals = _row_normals(runs)
    if len(normals) == 0:
        return None
    axes, weights = _shared_line(normals)
    runs = runs.reshape(-1, 3) @ axes.T
    points = runs[1::3]
    normals = normals @ axes.T
    offsets = np.einsum("ij,ij->i", normals, points)
    place = np.array([0, *_robust_solve(normals[:, 1:].copy(), offsets, weights, 0.0)])
    place[0] = _shift_along_line(points - place, runs[2::3] - place)
    return np.asarray(middle + place @ axes) if np.isfinite(place).all() else None


@kernel
def _runs(xyz: Array, length: int, step: int, count: int) -> Array:
    """(R, length, 3): points `step` rows apart, from up to `count` scattered rows, where all of them are valid."""
    starts = len(xyz) - step * (length - 1)
    runs = np.empty((count, length, 3))
    kept = 0
    for number in range(min(count, starts)):
        start = number * 2654435761 % starts
        is_valid = True
        for place in range(length):
            size = 0.0
            for axis in range(3):
                runs[kept, place, axis] = xyz[start + step * place, axis]
                size += abs(runs[kept, place, axis])
            is_valid &= (size > 0) & (size < 1e12)
        kept += is_valid
    return runs[:kept]


@kernel
def _has_even_steps(pairs: Array) -> bool:
    forward = np.argmax(np.array([abs(pairs[:, 0, axis].sum()) for axis in range(3)]))
    if not pairs[:, :, forward].all():
        return False
    errors = np.zeros(len(pairs))
    pixel = 0.0
    for axis in range(3):
        steps = pairs[:, 1, axis] / pairs[:, 1, forward] - pairs[:, 0, axis] / pairs[:, 0, forward]
        usual = median(steps)
        errors += np.abs(steps - usual)
        pixel += abs(usual)
    return bool(median(errors) < _MAX_ORIGIN_ERROR * pixel)


@kernel
def _center(runs: Array) -> Array:
    """Shifts them to the origin, and returns where their middle (3,) was."""
    middle = np.empty(3)
    for axis in range(3):
        middle[axis] = median(runs[:_TYPICAL_RUNS, 0, axis].copy())
        runs[:, :, axis] -= middle[axis]
    return middle


@kernel
def _row_normals(runs: Array) -> Array:
    """(R, 3) of the plane of each run of three; none if the runs are too long or too straight."""
    normals = np.empty((len(runs), 3))
    sizes = np.empty(len(runs))
    lengths = np.empty(len(runs))
    for row, run in enumerate(runs):
        ax, ay, az = run[0, 0] - run[1, 0], run[0, 1] - run[1, 1], run[0, 2] - run[1, 2]
        bx, by, bz = run[2, 0] - run[1, 0], run[2, 1] - run[1, 1], run[2, 2] - run[1, 2]
        x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        normals[row, 0], normals[row, 1], normals[row, 2] = x, y, z
        sizes[row] = np.sqrt(x * x + y * y + z * z)
        lengths[row] = abs(bx - ax) + abs(by - ay) + abs(bz - az)
    usual = median(sizes)
    if usual == 0 or median(lengths) > _MAX_RUN_LENGTH:
        return normals[:0]
    for row in range(len(runs)):
        for axis in range(3):
            normals[row, axis] /= max(sizes[row], usual)  # three points in a line say little about their plane
    return normals


@kernel
def _shared_line(normals: Array) -> tuple[Array, Array]:
    """(3, 3) axes, the first of which most `normals` are square to, and each normal's weight."""
    weights = np.ones(len(normals))
    u, v, w = 0.48, 0.6, 0.64  # any direction that is none of the usual axes
    for _ in range(_REWEIGHTINGS):
        xx = yy = zz = _RIDGE
        xy = xz = yz = 0.0
        for row, weight in enumerate(weights):
            x, y, z = normals[row, 0], normals[row, 1], normals[row, 2]
            xx, yy, zz = xx + weight * x * x, yy + weight * y * y, zz + weight * z * z
            xy, xz, yz = xy + weight * x * y, xz + weight * x * z, yz + weight * y * z
        for _ in range(_INVERSE_ITERATIONS):
            u, v, w = least_direction((xx, yy, zz, xy, xz, yz), u, v, w)
        weights = _robust_weights(normals[:, 0] * u + normals[:, 1] * v + normals[:, 2] * w, 0.0)
    sign = 1.0 if w >= 0 else -1.0  # from here on, as Duff et al., "Building an Orthonormal Basis, Revisited"
    scale = -1 / (sign + w)
    second = (1 + sign * u * u * scale, sign * u * v * scale, -sign * u)
    third = (u * v * scale, sign + v * v * scale, -v)
    return np.array(((u, v, w), second, third)), weights


@kernel
def _shift_along_line(points: Array, after: Array) -> float:
    """Where on the x axis a camera sees even steps from the `points` (R, 3) to those `after` them; NaN if nowhere."""
    y = z = 0.0  # of its gaze
    for point in points:
        nearness = 1 / (np.sqrt(point[1] ** 2 + point[2] ** 2) + 1e-9)
        y, z = y + nearness * point[1], z + nearness * point[2]
    terms = np.ones((len(points), 2))
    steps = np.empty(len(points))
    count = 0
    for row in range(len(points)):
        first = points[row, 1] * y + points[row, 2] * z
        second = after[row, 1] * y + after[row, 2] * z
        terms[count, 0] = 1 / second - 1 / first
        steps[count] = after[row, 0] / second - points[row, 0] / first
        count += (first > 0) & (second > 0)
    if count < _MIN_RUNS:
        return np.nan
    terms = terms[:count]
    steps = steps[:count]
    usual = median(steps)
    tolerance = _MAX_PIXEL_ERROR * usual  # most steps of a quantised depth say nothing, and fit any shift
    shift, pixel = _robust_solve(terms, steps, _robust_weights(steps - usual, tolerance), tolerance)
    error = median(np.abs(steps - terms[:, 0] * shift - pixel))
    return float(shift) if error < _MAX_PIXEL_ERROR * abs(pixel) else np.nan


@kernel
def _robust_weights(errors: Array, tolerance: float) -> Array:
    squared = errors * errors
    spread = 16 * median(squared[:_TYPICAL_RUNS]) + tolerance**2 + 1e-30
    return np.square(spread / (spread + squared))  # type: ignore[no-any-return]


@kernel
def _robust_solve(terms: Array, targets: Array, weights: Array, tolerance: float) -> tuple[float, float]:
    """The two coefficients of (R, 2) terms, by least squares that are weighed anew by their errors."""
    first = second = 0.0
    for _ in range(_REWEIGHTINGS):
        aa = bb = _RIDGE
        ab = at = bt = 0.0
        for row, weight in enumerate(weights):
            a, b = terms[row, 0], terms[row, 1]
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            at, bt = at + weight * a * targets[row], bt + weight * b * targets[row]
        determinant = aa * bb - ab * ab
        first = (bb * at - ab * bt) / determinant
        second = (aa * bt - ab * at) / determinant
        weights = _robust_weights(targets - terms[:, 0] * first - terms[:, 1] * second, tolerance)
    return first, second
