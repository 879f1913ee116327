"""Clouds for Nav2's costmaps, from geometry alone: a missed detection must not clear the way."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cloud.checks import near_origin
from ..sparse.cpu.voxels import thin
from .placement import Placed
from .settings import Settings
from .transforms import apply

MAX_POINTS = 21_000  # of 12 bytes each: under 256 kB
_CELL = 0.05  # metres
BLIND_BELOW = 40  # points, or cells
_LENS = 0.15  # metres; nearer returns come from whatever covers the sensor
_STEEPEST = 0.08  # slope of the floor against gravity that is put down to a badly calibrated mount
_STAY = np.eye(4, dtype=np.float32)[:3]


class Surroundings(NamedTuple):
    """(N, 3) float32 in the cloud's coordinates."""

    obstacles: Array
    clearing: Array  # everything in sight, the floor too, for rays to end on


def surroundings(placed: Placed, settings: Settings) -> Surroundings | None:
    """None if the sensor is blind, since an empty cloud would claim free space."""
    level = placed.level
    points, counts = thin(*near_origin(placed.frame.cloud.xyz, level), _CELL)
    own = level.to_cloud(points)
    from_eye = points - apply(level.matrix, placed.eye)
    keep = np.einsum("ij,ij->i", from_eye, from_eye) > _LENS**2
    if placed.to_base is not None:
        x, y, _ = apply(placed.to_base, own).T
        body = (np.abs(x) < settings.robot_length / 2) & (np.abs(y) < settings.robot_radius)
        keep &= ~body if settings.robot_length else np.hypot(x, y) > settings.robot_radius
    if keep.sum() < BLIND_BELOW:
        return None
    points, counts, own, from_eye = points[keep], counts[keep], own[keep], from_eye[keep]
    reach = np.hypot(from_eye[:, 0], from_eye[:, 1])
    height, noise = _over_the_floor(from_eye[:, :2], points[:, 2], reach, counts)
    lowest = np.maximum(settings.obstacle_min_height, noise * np.where(counts > 1, 1, 1.3))  # a lone point is noisier
    stands = (height > lowest) & (height < settings.obstacle_max_height)
    return Surroundings(_within_limit(own[stands & (reach < settings.obstacle_range)]), _within_limit(own))


def _over_the_floor(xy: Array, z: Array, reach: Array, counts: Array) -> tuple[Array, Array]:
    """Heights over the floor as the sensor sees it, and the height that its noise alone could reach."""
    near = np.flatnonzero((np.abs(z) < 0.06 + _STEEPEST * reach) & (reach < 4))
    if len(near) < 30:
        return z, np.zeros_like(z)
    terms, plane = np.column_stack([xy, np.ones(len(z))]), np.zeros(3)
    some = near[:: len(near) // 1500 + 1]
    known, heights, weights = terms[some], z[some], np.sqrt(counts[some])
    for band in (0.15, 0.1, 0.06, 0.04, 0.025, 0.02):
        error = heights - known @ plane
        scale = np.where(error > 0, band / 2, band)  # things stand on the floor, not under it
        weight = weights / (1 + (error / scale) ** 2) ** 2
        prior = np.diag([0.002, 0.002, 0.002]) * weight.sum()
        plane = np.linalg.solve((known.T * weight) @ known + prior, (known.T * weight) @ heights)
    height = z - terms @ plane.clip(-_STEEPEST, _STEEPEST)
    # Nothing stands under the floor, so how far points sink into it shows how far noise lifts them.
    growth = 0.5 + reach
    sunk = (-height / growth)[near]
    depth = np.percentile(sunk[sunk > 0], 98) if (sunk > 0).any() else 0
    return height, np.minimum(2.4 * depth, 0.04) * growth


def _within_limit(points: Array) -> Array:
    points, size = np.ascontiguousarray(points, np.float32), _CELL
    while len(points) > MAX_POINTS:
        size *= 1.3
        points = thin(points, _STAY, size)[0].astype(np.float32)
    return points
