"""Scores every height along a direction as the floor, by what lies at it, over it and under it.

The score is a small perceptron's, which benchmarks/floor_fit.py fits. It also scores heights where nothing was seen:
a counter, a bed or a ceiling tells where a hidden floor is.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from ..util.arrays import Array
from ..util.jit import kernel
from ..util.quantiles import quantile
from .surfaces import Surfaces

COEFFICIENTS = Path(__file__).with_name("floor_scores.safetensors")
STEP = 0.04  # metres between the heights that are scored

_HEIGHTS = 84
_OVER_LOW_POINTS = 0.8  # metres from a cloud's low points up to the highest floor that is scored
_LOW_SHARE_OF_VIEW = 0.15  # of the points; reflections and strays may be nearly as many
_LOW_SHARE_OF_SCAN = 0.02  # which may have many storeys
_PROFILE_POINTS = 4000

# The edges of the bands in which surfaces are summed, in steps from the floor. There is one more band at each end.
_BAND_EDGES = np.array([-16, -7, -3, -1, 0, 1, 2, 4, 8, 15, 21, 27, 42, 56, 80])
_FACING_UP, _FACING_DOWN, _UPRIGHT, _OTHER = range(4)  # areas of surfaces
_SHARE = 4  # of the points
_NEAR_SHARE = 5  # the same weighed by nearness: a reflection lies behind the floor, a cupboard before its top
_KINDS = 6
_LEVEL_COSINE = 0.93
_UPRIGHT_COSINE = 0.25
_SMALL_AREA = 0.01  # square metres, and...
_SMALL_SHARE = 0.001  # ...share of the points, from which on their logarithm counts
_CONTEXT = 8
FEATURES = _KINDS * (len(_BAND_EDGES) + 1) + _CONTEXT


class FloorScores(NamedTuple):
    up: Array  # (3,)
    heights: Array  # (H,) along it, from the origin of the surfaces
    log_odds: Array  # (H,) that this is up and the floor; comparable between directions


def score_floors(surfaces: Surfaces, ups: Array) -> list[FloorScores]:
    """For each of (U, 3) directions."""
    heights, features = floor_features(surfaces, ups)
    layers = _coefficients()
    hidden = features.reshape(-1, FEATURES)
    for name in ("first", "second"):
        hidden = np.maximum(hidden @ layers[name] + layers[f"{name}_bias"], 0)
    log_odds = (hidden @ layers["output"]).reshape(heights.shape).astype(float)
    return [FloorScores(*parts) for parts in zip(ups, heights, log_odds, strict=True)]


def floor_features(surfaces: Surfaces, ups: Array) -> tuple[Array, Array]:
    """The heights (U, H) that are scored along (U, 3) directions, and their features (U, H, FEATURES)."""
    few_heights = surfaces.few_points @ ups.T
    low_share = _LOW_SHARE_OF_VIEW if surfaces.has_sensor else _LOW_SHARE_OF_SCAN
    highest = quantile(few_heights, low_share) + _OVER_LOW_POINTS
    if surfaces.has_sensor:
        highest = np.minimum(highest, -STEP)
    heights = highest[:, None] + STEP * np.arange(1 - _HEIGHTS, 1)

    features = np.ones((len(ups), _HEIGHTS, FEATURES), np.float32)
    surfels = surfaces.surfels
    facing = surfels.normal @ ups.T
    facing[~surfels.normal.any(1)] = 0.5
    stride = len(surfaces.points) // _PROFILE_POINTS | 1
    _sum_bands(
        surfaces.points,
        surfaces.surfel_of_point,
        stride,
        surfels.area / surfels.points,
        facing if surfaces.has_sensor else np.abs(facing),
        ups,
        heights[:, 0].copy(),
        features,
    )
    features = np.log(features, out=features)
    if surfaces.has_sensor:
        lowest_ray = quantile(few_heights / (np.linalg.norm(surfaces.few_points, axis=1)[:, None] + 1e-9), 0.02)
        context = features[..., -_CONTEXT:]
        context[..., 0] = 4
        context[..., 1] = 4 * np.linalg.norm(surfaces.gaze)
        context[..., 2] = 4 * (ups @ surfaces.gaze)[:, None]
        context[..., 3] = 4 * (ups @ surfaces.gaze)[:, None] ** 2
        context[..., 4] = 4 * lowest_ray[:, None]
        context[..., 5] = 2 * heights
        context[..., 6] = 2 * np.log(-heights)
        context[..., 7] = 8 * np.minimum(heights + 1.6, 0)
    return heights, features


@cache
def _coefficients() -> dict[str, Array]:
    return load_file(COEFFICIENTS)


@kernel
def _sum_bands(
    points: Array,
    surfel_of_point: Array,
    stride: int,
    area_of_point: Array,
    facing: Array,
    ups: Array,
    lowest: Array,
    features: Array,
) -> None:
    """Adds to `features` each band's surfaces of each kind, in units of a small area or share."""
    under = 1 - _BAND_EDGES[0]
    bins = under + _HEIGHTS + _BAND_EDGES[-1]
    share = stride / len(points) / _SMALL_SHARE
    kinds = np.empty(len(facing), np.uint8)
    for which in range(len(ups)):
        for surfel in range(len(facing)):
            cosine = facing[surfel, which]
            kinds[surfel] = _UPRIGHT if abs(cosine) < _UPRIGHT_COSINE else _OTHER
            if abs(cosine) > _LEVEL_COSINE:
                kinds[surfel] = _FACING_UP if cosine > 0 else _FACING_DOWN

        sums = np.zeros((bins + 1, _KINDS))  # in the end, of all that is under each bin
        u, v, w = ups[which, 0], ups[which, 1], ups[which, 2]
        offset = under + 0.5 - lowest[which] / STEP
        for row in range(0, len(points), stride):
            x, y, z = points[row, 0], points[row, 1], points[row, 2]
            along = x * u + y * v + z * w
            index = np.uint32(min(max(along * (1 / STEP) + offset, 0.0), bins - 1.0) + 1)
            own = np.uint32(surfel_of_point[row])
            sums[index, kinds[own]] += area_of_point[own] * (stride / _SMALL_AREA)
            sums[index, _SHARE] += share
            sums[index, _NEAR_SHARE] += 4 * share / (0.3 + abs(x * x + y * y + z * z - along * along))
        for below in range(bins):
            for kind in range(_KINDS):
                sums[below + 1, kind] += sums[below, kind]

        for height in range(_HEIGHTS):
            start = 0
            for band in range(len(_BAND_EDGES) + 1):
                end = under + height + _BAND_EDGES[band] if band < len(_BAND_EDGES) else bins
                for kind in range(_KINDS):
                    features[which, height, band * _KINDS + kind] += sums[end, kind] - sums[start, kind]
                start = end
