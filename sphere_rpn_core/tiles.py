"""Detects in a whole building: storey by storey, in overlapping tiles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from .cloud.checks import checked_colors, checked_points
from .cloud.gravity import GravityFrame, Up, gravity_hypotheses
from .cloud.storeys import storey_floors
from .cloud.surfels import fit_surfels, sample_points
from .detector import Detector, Request
from .results import DetectedObject, Detections
from .util.arrays import Array

# The side is a whole number of the coarsest voxels, so that neighboring tiles share one grid.
_SIDE = 7.2  # metres, of the part that a tile answers for
_HALF_SIDE = _SIDE / 2 + 0.01  # so that rounding leaves no point between two tiles
_OVERLAP = 2.5  # metres that a tile sees beyond its part
_SEAM = 0.5  # metres past its part in which a tile still reports, since two tiles never agree exactly on a center
_UNDER_FLOOR = 0.08  # metres under its floor at which a storey begins
_MAX_FAR_SHARE = 0.1  # of the surfels of a single room that lie more than a tile from its middle
_CHUNK = 1 << 20  # points


class _Candidate(NamedTuple):
    detected: DetectedObject
    rows: Array  # of its points


def detect_in_tiles(detector: Detector, xyz: ArrayLike, rgb: ArrayLike | None = None, up: Up = "auto") -> Detections:
    """Like `detector.detect`, which it is for a single room, but with no limit on the number of objects."""
    points = checked_points(xyz)
    colors = checked_colors(rgb, len(points))
    frame = detector.select_gravity_frame(gravity_hypotheses(points, up), points, colors)
    floors = _floors_of_building(points, frame)
    if floors is None:
        return detector.detect_batch([Request(points, colors, gravity_frame=frame)])[0]

    aligned = _aligned(points, frame)
    semantic = np.full(len(points), -1, np.int32)
    candidates = []
    for middle, rows in tqdm(_tiles(aligned, floors), "tiles", disable=None, leave=False):
        tile_frame = frame._replace(origin=frame.to_cloud(middle))
        request = Request(
            points[rows], None if colors is None else colors[rows], gravity_frame=tile_frame, points_alone=True
        )
        found = detector.detect_batch([request])[0]
        own = (np.abs(aligned[:2, rows] - middle[:2, None]) <= _HALF_SIDE).all(0)
        semantic[rows[own]] = found.semantic[own]
        for index, detected in enumerate(found.objects):
            if np.abs(frame.rotation[:2] @ (detected.center - tile_frame.origin)).max() < _SIDE / 2 + _SEAM:
                candidates.append(_Candidate(detected, rows[found.instance == index]))
    return Detections(*_without_duplicates(candidates, len(points)), semantic, frame)


def _floors_of_building(points: Array, frame: GravityFrame) -> list[float] | None:
    """Their heights in `frame`. None if one pass will do, as for a single room."""
    surfels = fit_surfels(points, sample_points(points), frame.origin, around_sensor=False).surfels
    centers = surfels.center @ frame.rotation.T
    floors = storey_floors(centers[:, 2], surfels.normal @ frame.up) if frame.sensor_origin is None else [0.0]
    far = np.count_nonzero(np.abs(centers[:, :2]) > _SIDE)
    return None if len(floors) == 1 and far <= _MAX_FAR_SHARE * len(centers) else floors


def _aligned(points: Array, frame: GravityFrame) -> Array:
    """(3, N) float32 in `frame`; NaN for invalid points."""
    aligned = np.empty((3, len(points)), np.float32)
    for start in range(0, len(points), _CHUNK):
        part = points[start : start + _CHUNK]
        aligned[:, start : start + _CHUNK] = np.where(part.any(1), frame.rotation @ (part - frame.origin).T, np.nan)
    return aligned


def _tiles(aligned: Array, floors: list[float]) -> Iterator[tuple[Array, Array]]:
    """The middle of each tile's floor, and the rows of its points."""
    reach = _SIDE / 2 + _OVERLAP
    limits = [-np.inf, *(height - _UNDER_FLOOR for height in floors[1:]), np.inf]
    for floor, (low, high) in zip(floors, pairwise(limits), strict=True):
        storey = np.flatnonzero((aligned[2] >= low) & (aligned[2] < high) & np.isfinite(aligned[0] + aligned[1]))
        across = aligned[0, storey]
        for x in _middles(across):
            strip = storey[np.abs(across - x) < reach]
            along = aligned[1, strip]
            for y in _middles(along[np.abs(aligned[0, strip] - x) <= _HALF_SIDE]):
                yield np.array([x, y, floor]), strip[np.abs(along - y) < reach]


def _middles(coordinates: Array) -> Array:
    """Of the tiles that hold any of them, along one axis."""
    return np.asarray(np.unique(np.round(coordinates / _SIDE)) * _SIDE)


def _without_duplicates(candidates: list[_Candidate], points: int) -> tuple[list[DetectedObject], Array]:
    """Drops an object whose points mostly belong to a better one: it was found on both sides of a seam."""
    instance = np.full(points, -1, np.int32)
    objects: list[DetectedObject] = []
    for detected, rows in sorted(candidates, key=lambda candidate: -candidate.detected.score):
        free = rows[instance[rows] < 0]
        if len(free) > len(rows) / 2:
            instance[free] = len(objects)
            objects.append(replace(detected, points=len(free)))
    return objects, instance
