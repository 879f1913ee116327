"""One frame as the obstacle stage sees it: voxels around the sensor, on a polar grid over the floor."""

from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np

from ..cloud.gravity import near_origin
from ..geometry.rigid import planar_pose, transform_points
from ..sensors.frame import PosedFrame
from ..sparse.cpu.voxels import voxel_means
from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .parameters import NavigationParameters

VOXEL = 0.05  # metres
SECTORS = 120  # of the polar grid, in a full turn
RING = 0.1  # metres
RINGS = 60  # the last one holds everything farther away
_LENS = 0.15  # metres; nearer returns come from whatever covers the sensor
_POINTS_USED = 100_000  # of an image; a rod of 1 cm at 2 m still gets a point in most rows
_LOWEST_SENSOR = 0.03  # metres over the floor, under which rays say nothing about where they meet it
_MAX_DOWNSAMPLED = 8  # points in a voxel
_FULL_VOXEL = 0.75  # the quantile of the voxels' densities that is taken for a solid surface


@dataclass(frozen=True, kw_only=True)
class Scan:
    """In the scan's frame z is up, the floor is at 0, and the sensor is over the origin."""

    points: Array  # (N, 3) the voxels' means
    counts: Array  # (N,) points in each voxel
    solidity: Array  # (N,) from near 0 for a stray point to 1 for a voxel that a surface runs through
    reach: Array  # (N,) metres from the sensor, along the floor
    cell: Array  # (N,) sector * RINGS + ring
    sensor_height: float  # metres
    has_rays: bool  # whether each point was seen along the line from the sensor
    to_cloud: Array  # (4, 4)

    @classmethod
    def of(cls, posed: PosedFrame, params: NavigationParameters) -> "Scan":
        frame = posed.gravity_frame
        points, counts = voxel_means(*near_origin(_sampled(posed), frame), VOXEL)
        x, y, height = transform_points(frame.matrix, posed.sensor_origin)
        points -= x, y, 0
        to_cloud = frame.inverse @ planar_pose(x, y)

        reach = np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2)
        squared_range = reach**2 + (points[:, 2] - height) ** 2
        keep = squared_range > _LENS**2
        if posed.to_base is not None:
            keep &= ~is_on_body(transform_points(posed.to_base @ to_cloud, points), params)
        if not keep.all():
            points, counts, reach, squared_range = (each[keep] for each in (points, counts, reach, squared_range))
        # A sensor's points thin out with the square of the range, and those of a downsampled cloud do not.
        is_raw = posed.in_sensor_frame and counts.max(initial=0) > _MAX_DOWNSAMPLED
        return cls(
            points=points,
            counts=counts,
            solidity=_share_of_full(counts * squared_range if is_raw else counts),
            reach=reach,
            cell=_polar_cells(points),
            sensor_height=float(height),
            has_rays=posed.in_sensor_frame and height > _LOWEST_SENSOR,
            to_cloud=to_cloud,
        )


def is_on_body(in_base_frame: Array, params: NavigationParameters) -> Array:
    """(N,) whether each point lies within the robot's outline."""
    x, y = in_base_frame[:, 0], in_base_frame[:, 1]
    if params.robot_length:
        return np.asarray((np.abs(x) < params.robot_length / 2) & (np.abs(y) < params.robot_radius))
    return np.asarray(x**2 + y**2 <= params.robot_radius**2)


@inlined
def polar_cell(x: float, y: float) -> Any:
    """The sector and the ring."""
    sector = int((np.arctan2(y, x) + np.pi) * (SECTORS / (2 * np.pi))) % SECTORS
    return sector, int(min(np.sqrt(x * x + y * y) / RING, RINGS - 1))


@kernel
def _polar_cells(points: Array) -> Array:
    cells = np.empty(len(points), np.int32)
    for row in range(len(points)):
        sector, ring = polar_cell(points[row, 0], points[row, 1])
        cells[row] = sector * RINGS + ring
    return cells


def _sampled(posed: PosedFrame) -> Array:
    """A dense image has far more points than voxels. Its stride shifts from row to row, so no column is left out."""
    cloud = posed.frame.cloud
    height, width = cloud.records.shape
    stride = max(1, len(cloud) // _POINTS_USED)
    while stride > 1 and gcd(stride, width if height > 1 else 2) > 1:
        stride += 1
    return cloud.xyz if stride == 1 else _every(cloud.xyz, stride)


@kernel
def _every(xyz: Array, stride: int) -> Array:
    """`xyz[::stride].copy()`, which NumPy takes several times as long for."""
    kept = np.empty((len(xyz) // stride, 3), xyz.dtype)
    for row in range(len(kept)):
        for axis in range(3):
            kept[row, axis] = xyz[row * stride, axis]
    return kept


def _share_of_full(density: Array) -> Array:
    some = np.sort(density[:: len(density) // 500 + 1])
    return np.minimum(density / some[int(_FULL_VOXEL * len(some))], 1) if len(some) else density
