"""Detects in a whole building: storey by storey, in overlapping tiles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from .cloud.checks import checked_colors, checked_points
from .cloud.gravity import GravityFrame, Up, gravity_hypotheses
from .cloud.surfels import Surfels, estimate_surfels, sample_points
from .detector import Detector, Request
from .results import DetectedObject, Detections
from .util.arrays import Array

# Metres: the side of the part that a tile answers for, and what it sees beyond that. The side is a whole number of
# the coarsest voxels, so that neighbouring tiles share one grid.
_TILE, _OVERLAP = 7.2, 2.5
_SEAM = 0.5  # metres past its part in which a tile still reports, since two tiles never agree exactly on a centre
_STOREY, _SLAB = 2.0, 0.65  # metres: the least from a floor to its ceiling, and the most from there to the next floor
_CHUNK = 1 << 20


def detect_in_tiles(detector: Detector, xyz: ArrayLike, rgb: ArrayLike | None = None, up: Up = "auto") -> Detections:
    """Like `detector.detect`, which it is for a single room, but with no limit on the number of objects."""
    points = checked_points(xyz)
    colors = checked_colors(rgb, len(points))
    level = detector.select_gravity_frame(gravity_hypotheses(points, up), points, colors)
    surfels = Surfels(
        *(part @ level.rotation.T for part in estimate_surfels(points, sample_points(points), level.origin))
    )
    floors = storeys(surfels)
    if len(floors) == 1 and np.count_nonzero(np.abs(surfels.center[:, :2]) > _TILE) <= 0.1 * len(surfels.center):
        return detector.detect_batch([Request(points, colors, gravity_frame=level)])[0]

    local = np.empty((3, len(points)), np.float32)
    for start in range(0, len(points), _CHUNK):
        part = points[start : start + _CHUNK]
        local[:, start : start + _CHUNK] = np.where(part.any(1), level.rotation @ (part - level.origin).T, np.nan)
    semantic, candidates = np.full(len(points), -1, np.int32), []
    for middle, rows in tqdm(_tiles(local, floors), "tiles", disable=None, leave=False):
        tile_frame = GravityFrame(level.rotation, level.to_cloud(middle), True)
        found = detector.detect_batch(
            [Request(points[rows], None if colors is None else colors[rows], gravity_frame=tile_frame)]
        )[0]
        core = (np.abs(local[:2, rows] - middle[:2, None]) <= _TILE / 2 + 0.01).all(0)
        semantic[rows[core]] = found.semantic[core]
        for index, detected in enumerate(found.objects):
            outside = np.abs(level.rotation[:2] @ (detected.center - tile_frame.origin)).max() - _TILE / 2
            if outside < _SEAM:
                candidates.append((detected, rows[found.instance == index]))
    return Detections(*_once_each(candidates, len(points)), semantic, level)


def storeys(surfels: Surfels) -> list[float]:
    """The heights of the floors, from surfels in a level frame."""
    floors = [0.0]
    flat = np.sort(surfels.center[np.abs(surfels.normal[:, 2]) > 0.95, 2])
    support = np.searchsorted(flat, flat + 0.05) - np.searchsorted(flat, flat - 0.05)
    layers = flat[support >= max(50, 0.35 * support.max(initial=0))]
    while len(above := layers[layers > floors[-1] + _STOREY]):
        slab = above[above < above[0] + _SLAB]
        floor = float(np.median(slab[slab > slab[-1] - 0.1]))
        if (surfels.center[:, 2] > floor + _SLAB).sum() < 0.05 * len(surfels.center) / len(floors):
            break  # that was the top ceiling
        floors.append(floor)
    return floors


def _tiles(local: Array, floors: list[float]) -> Iterator[tuple[Array, Array]]:
    """The middle of each tile's floor, and the rows of its points."""
    reach = _TILE / 2 + _OVERLAP
    for floor, (low, high) in zip(
        floors, pairwise([-np.inf, *(height - 0.08 for height in floors[1:]), np.inf]), strict=True
    ):
        storey = np.flatnonzero((local[2] >= low) & (local[2] < high) & np.isfinite(local[0] + local[1]))
        across = local[0, storey]
        for x in np.unique(np.round(across / _TILE)) * _TILE:
            strip = storey[np.abs(across - x) < reach]
            along = local[1, strip]
            for y in np.unique(np.round(along[np.abs(local[0, strip] - x) <= _TILE / 2 + 0.01] / _TILE)) * _TILE:
                yield np.array([x, y, floor]), strip[np.abs(along - y) < reach]


def _once_each(candidates: list[tuple[DetectedObject, Array]], points: int) -> tuple[list[DetectedObject], Array]:
    """Drops an object whose points mostly belong to a better one: it was found on both sides of a seam."""
    instance, objects = np.full(points, -1, np.int32), list[DetectedObject]()
    for detected, rows in sorted(candidates, key=lambda candidate: -candidate[0].score):
        free = rows[instance[rows] < 0]
        if len(free) > len(rows) / 2:
            instance[free] = len(objects)
            objects.append(replace(detected, points=len(free)))
    return objects, instance
