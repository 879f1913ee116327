"""What is in the way in one frame, from geometry alone: a missed detection must not clear the way."""

from dataclasses import dataclass

import numpy as np

from ..sensors.frame import BLIND_BELOW, PosedFrame
from ..util.arrays import Array
from .drops import find_drops, floor_grid
from .parameters import NavigationParameters
from .scan import RINGS, SECTORS, Scan
from .terrain import Terrain, follow_terrain

_LONE_POINT_NOISE = 1.3  # times that of a voxel's mean
_FLOOR_BAND = 0.04  # metres from the ground within which a voxel is floor, at the least
_MAX_SUNK = 0.1  # metres under the ground at which a ray may still end, however noisy the sensor
_STRAY_SHARE = 0.15  # of the voxels, which may lie under an unknown floor as its reflections


@dataclass(frozen=True, kw_only=True)
class Obstacles:
    """In the scan's frame."""

    scan: Scan
    terrain: Terrain
    standing: Array  # (S, 3) voxels over the ground
    solidity: Array  # (S,) of those
    drops: Array  # (D, 3) holes in the ground, at its height
    ends_ray: Array  # (N,) whether the way to each of the scan's voxels is free, as it is not to one under the ground
    floor: Array  # the grid of `floor_grid`


def find_obstacles(posed: PosedFrame, params: NavigationParameters) -> Obstacles | None:
    """None if the sensor is blind, since an empty cloud would claim free space."""
    scan = Scan.of(posed, params)
    if len(scan.points) < BLIND_BELOW:
        return None
    if posed.gravity_frame.floor is None:
        return _over_unknown_floor(scan, params)
    terrain = follow_terrain(scan)
    height = terrain.height
    noise = terrain.noise * np.where(scan.counts > 1, 1, _LONE_POINT_NOISE)
    stands = (height > np.maximum(params.obstacle_min_height, noise)) & (height < params.obstacle_max_height)
    stands &= scan.reach < params.obstacle_range
    band = np.maximum(_FLOOR_BAND, terrain.noise)
    floor = floor_grid(scan, terrain, (np.abs(height) < band) & terrain.on_bare_ground)
    drops = find_drops(scan, terrain, floor)
    return Obstacles(
        scan=scan,
        terrain=terrain,
        standing=scan.points.compress(stands, axis=0),
        solidity=scan.solidity[stands],
        drops=drops[np.hypot(drops[:, 0], drops[:, 1]) < params.obstacle_range],
        ends_ray=height > -np.minimum(band, _MAX_SUNK),
        floor=floor,
    )


def _over_unknown_floor(scan: Scan, params: NavigationParameters) -> Obstacles:
    """Nothing that was seen is taken for floor. The floor is no higher than the sensor or the lowest of it."""
    z = scan.points[:, 2]
    highest_floor = min(scan.sensor_height, float(np.quantile(z, _STRAY_SHARE)))
    stands = (z < highest_floor + params.obstacle_max_height) & (scan.reach < params.obstacle_range)
    nowhere = np.zeros(len(z), bool)
    terrain = Terrain(
        ground=np.zeros((SECTORS, RINGS)),
        seen=np.zeros((SECTORS, RINGS), bool),
        height=z,
        noise=np.zeros_like(z),
        full_noise=np.zeros_like(z),
        on_bare_ground=nowhere,
    )
    return Obstacles(
        scan=scan,
        terrain=terrain,
        standing=scan.points.compress(stands, axis=0),
        solidity=scan.solidity[stands],
        drops=np.empty((0, 3)),
        ends_ray=~nowhere,
        floor=floor_grid(scan, terrain, nowhere),
    )
