"""From the scores of heights to the floor: its plane where the cloud shows it, and else the best guess."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..util.arrays import Array
from ..util.jit import kernel
from ..util.quantiles import quantile
from .floor_scores import FloorScores
from .surfaces import Surfaces

_SURE = 0.7  # the probability from which a plane is called the floor
_LIKELY = 0.5  # the probability from which higher rivals do not count against it
_PLAIN = 0.3  # the probability, without a prior, from which a rough surface may be that plane
_EXPECTED = 3.0  # log-odds from which a prior vouches for a height, whatever shows under it
_UNDER = 0.12  # metres
_STRAY_SHARE = 0.03  # of all points, and...
_MAX_UNDER_RATIO = 0.6  # ...of those on the floor, that may lie under it
_MAX_UNDER_GUESS = 0.1  # share of the points that may lie under a guessed floor
_MAX_TOP_AREA = 1.5  # square metres; a wider plane with something under it may be a floor with a drop
_MIRROR_TOLERANCE = 0.25  # metres
_RULED_OUT = 50.0  # log-odds
_MIN_SENSOR_HEIGHT = 0.04  # metres; points along the sensor's own rays also lie in a plane
_NEAR = 2  # steps within which heights count as one
_BANDS = np.array([0.1, 0.07, 0.05, 0.035, 0.03])  # metres from the plane within which points count, step by step
_MIN_POINTS = 10  # of the sample
_MIN_AREA = 0.02  # square metres
_UPRIGHT_COSINE = 0.8  # of a flat surfel's normal with up; under it, the surfel is no part of the floor
_ROUGH_WEIGHT = 0.2  # of the points of a surfel that is not flat: a noisy floor, a lidar's ring, the foot of a wall
_TILT_DEVIATION = 0.025  # radians by which the normals' up is usually off
_NOISE_SPAN = 0.5  # metres over which a sensor's errors go together; on a wider floor they average out
_MIN_SPAN = 0.1  # metres; a patch this small corrects the tilt by half at most


class Floor(NamedTuple):
    up: Array  # (3,)
    height: float  # along it, from the origin of the surfaces
    seen: bool


def choose_floor(
    surfaces: Surfaces,
    scores: FloorScores,
    prior: Array | float = 0.0,
    may_tilt: bool = True,
    chance_of_up: float = 1.0,
) -> Floor:
    """`prior` adds log-odds to each height. With `may_tilt`, up becomes the normal of the floor where that is seen."""
    chances = _softmax(scores.log_odds + prior)
    around = np.convolve(chances, np.ones(2 * _NEAR + 1), "same")
    best = int(np.argmax(around + chances))
    is_expected = isinstance(prior, np.ndarray) and prior[best] - prior.min() > _EXPECTED
    highest = np.inf
    # Of two planes the lower is the safe choice, since the upper then is an obstacle.
    sureness = chances[max(best - _NEAR, 0) :].sum() if around[best] >= _LIKELY else around[best]
    if sureness * chance_of_up >= _SURE:
        is_plain = _softmax(scores.log_odds)[max(best - _NEAR, 0) : best + _NEAR + 1].sum() >= _PLAIN
        plane = fit_floor(surfaces, scores.up, scores.heights[best], may_tilt, flat_only=not is_plain)
        if plane is not None and not is_expected and _is_furniture(surfaces, plane):
            highest = plane.height - _UNDER
        elif plane is not None and (is_expected or _bears_the_scene(surfaces, plane)):
            return plane

    if not is_expected:
        highest = min(highest, float(quantile(surfaces.few_points @ scores.up, _MAX_UNDER_GUESS)) + _UNDER)
    chances = _softmax(scores.log_odds + prior - _RULED_OUT * (scores.heights > highest))
    median = np.interp(0.5, chances.cumsum() - chances / 2, scores.heights)
    return Floor(scores.up, float(median), seen=False)


def _is_furniture(surfaces: Surfaces, plane: Floor) -> bool:
    """Whether a small plane has solid surfaces under it that are not the mirror images of any over it."""
    surfels = surfaces.surfels
    heights = surfels.center @ plane.up - plane.height
    under = np.flatnonzero((heights < -_UNDER) & surfels.normal.any(1))
    most_strays = _STRAY_SHARE * len(surfaces.points)
    if surfels.points[under].sum() <= most_strays or surfels.area[np.abs(heights) < _UNDER / 2].sum() > _MAX_TOP_AREA:
        return False
    mirrored = surfels.center[under] - 2 * heights[under, None] * plane.up
    distances, _ = KDTree(surfels.center).query(mirrored)
    return bool(surfels.points[under] @ (distances > _MIRROR_TOLERANCE) > most_strays)


def _bears_the_scene(surfaces: Surfaces, plane: Floor) -> bool:
    """What shows under a plane may be reflections. If it rivals the plane itself, that may as well be a bed."""
    if surfaces.has_sensor and plane.height > -_MIN_SENSOR_HEIGHT:
        return False
    heights = surfaces.few_points @ plane.up - plane.height
    under = np.count_nonzero(heights < -_UNDER)
    on = np.count_nonzero(np.abs(heights) < _UNDER / 2)
    if not surfaces.has_sensor and on > (1 - _STRAY_SHARE) * len(heights):
        return False  # a lone plane may be any
    return bool(under <= max(_STRAY_SHARE * len(heights), _MAX_UNDER_RATIO * on))


def _softmax(log_odds: Array) -> Array:
    odds = np.exp(log_odds - log_odds.max())
    return np.asarray(odds / odds.sum())


def fit_floor(surfaces: Surfaces, up: Array, height: float, may_tilt: bool, flat_only: bool) -> Floor | None:
    """The level plane near `height`, if enough of one is there. Rough surfaces are found at any height."""
    surfels = surfaces.surfels
    facing = surfels.normal @ up
    is_level = (facing if surfaces.has_sensor else np.abs(facing)) > _UPRIGHT_COSINE
    weights = np.where(surfels.normal.any(1), is_level, 0.0 if flat_only else _ROUGH_WEIGHT)
    heights = surfaces.points @ up
    rows = np.flatnonzero(np.abs(heights - height) < 1.5 * _BANDS[0])
    own_surfels = surfaces.surfel_of_point[rows]

    level_axes = np.linalg.svd(up[None])[2][1:]
    places = surfaces.points[rows] @ level_axes.T
    plane, support = _fit_plane(places, heights[rows], weights[own_surfels], height, may_tilt)
    if support.sum() < _MIN_POINTS or support @ (surfels.area / surfels.points)[own_surfels] < _MIN_AREA:
        return None
    normal = up - plane[:2] @ level_axes
    length = np.linalg.norm(normal)
    return Floor(normal / length, float(plane[2] / length), seen=True)


@kernel
def _fit_plane(places: Array, heights: Array, weights: Array, start: float, may_tilt: bool) -> tuple[Array, Array]:
    """a, b and c of height = a x + b y + c, and how much each point supports that plane."""
    a, b, c = 0.0, 0.0, start
    support = np.zeros(len(heights))
    for band in _BANDS:
        total = 1e-9
        sx = sy = sz = sxx = sxy = syy = sxz = syz = errors = 0.0
        for row in range(len(heights)):
            x, y, z = places[row, 0], places[row, 1], heights[row]
            error = z - a * x - b * y - c
            weight = support[row] = weights[row] * max(1 - (error / band) ** 2, 0.0) ** 2
            total += weight
            errors += weight * error * error
            sx, sy, sz = sx + weight * x, sy + weight * y, sz + weight * z
            sxx, sxy, syy = sxx + weight * x * x, sxy + weight * x * y, syy + weight * y * y
            sxz, syz = sxz + weight * x * z, syz + weight * y * z
        x, y, z = sx / total, sy / total, sz / total
        if may_tilt:
            xx, xy, yy = sxx / total - x * x, sxy / total - x * y, syy / total - y * y
            noise = errors / total / (1 + (xx + yy) / _NOISE_SPAN**2)
            ridge = _MIN_SPAN**2 + noise / _TILT_DEVIATION**2  # a small or noisy patch tilts up less
            xx, yy = xx + ridge, yy + ridge
            xz, yz = sxz / total - x * z, syz / total - y * z
            a, b = (yy * xz - xy * yz) / (xx * yy - xy * xy), (xx * yz - xy * xz) / (xx * yy - xy * xy)
        c = z - a * x - b * y
    plane = np.empty(3)
    plane[0], plane[1], plane[2] = a, b, c
    return plane, support
