"""Clouds for Nav2's costmaps, from geometry alone: a missed detection must not clear the way."""

from typing import NamedTuple

import numpy as np

from ..cloud.gravity import near_origin
from ..geometry.rigid import transform_points
from ..sensors.frame import BLIND_BELOW, PosedFrame
from ..sparse.cpu.voxels import voxel_means
from ..util.arrays import Array
from .parameters import NavigationParameters

MAX_POINTS = 21_000  # of 12 bytes each: under 256 kB
_CELL = 0.05  # metres
_LENS = 0.15  # metres; nearer returns come from whatever covers the sensor
_STEEPEST = 0.08  # slope of the floor against gravity that is put down to a badly calibrated mount
_STAY = np.eye(4, dtype=np.float32)[:3]


class Surroundings(NamedTuple):
    """(N, 3) float32 in the cloud's coordinates."""

    obstacles: Array
    clearing: Array  # everything in sight, the floor too, for rays to end on


def surroundings(posed: PosedFrame, params: NavigationParameters) -> Surroundings | None:
    """None if the sensor is blind, since an empty cloud would claim free space."""
    level = posed.gravity_frame
    points, counts = voxel_means(*near_origin(posed.frame.cloud.xyz, level), _CELL)
    own = level.to_cloud(points)
    from_sensor = points - transform_points(level.matrix, posed.sensor_origin)
    keep = np.einsum("ij,ij->i", from_sensor, from_sensor) > _LENS**2
    if posed.to_base is not None:
        x, y, _ = transform_points(posed.to_base, own).T
        body = (np.abs(x) < params.robot_length / 2) & (np.abs(y) < params.robot_radius)
        keep &= ~body if params.robot_length else np.hypot(x, y) > params.robot_radius
    if keep.sum() < BLIND_BELOW:
        return None
    points, counts, own, from_sensor = points[keep], counts[keep], own[keep], from_sensor[keep]
    reach = np.hypot(from_sensor[:, 0], from_sensor[:, 1])
    height, noise = _over_the_floor(from_sensor[:, :2], points[:, 2], reach, counts)
    lowest = np.maximum(params.obstacle_min_height, noise * np.where(counts > 1, 1, 1.3))  # a lone point is noisier
    stands = (height > lowest) & (height < params.obstacle_max_height)
    return Surroundings(_within_limit(own[stands & (reach < params.obstacle_range)]), _within_limit(own))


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
        points = voxel_means(points, _STAY, size)[0].astype(np.float32)
    return points
