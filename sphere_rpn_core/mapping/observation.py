"""What one frame shows, in the fixed frame: its objects, and the space that it saw to be free."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..cloud.surfels import sample_points
from ..geometry.downsample import odd_stride, voxel_downsample
from ..geometry.range_image import range_image, visibility
from ..geometry.rigid import transform_points
from ..results import Detections
from ..sensors.frame import PosedFrame
from ..util.arrays import Array

_SURFACE_SPACING = 0.05  # metres between the points that are kept of an object...
_SURFACE_POINTS = 500  # ...and how many they may be
_OBJECT_SAMPLE = 1500  # points of an object from which those are chosen
_FRAME_SAMPLE = 6000  # points of all objects together, which are enough if each object has more than...
_LARGE_OBJECT_POINTS = 2000
_BLOCKING_HEIGHTS = (0.1, 1.5)  # metres over the floor at which something is in a robot's way
_BLOCKED_SAMPLE = 4000
_BLOCKED_SPACING = 0.1  # metres
_BLOCKED_POINTS = 1000


class Measurement(NamedTuple):
    """One detected object."""

    label: str
    score: float
    points: Array  # (M, 3), evenly spread


@dataclass(frozen=True, kw_only=True)
class Observation:
    stamp: int
    measurements: list[Measurement]
    to_fixed: Array  # (4, 4) from the sensor
    sensor_origin: Array  # (3,)
    robot: Array  # (3,)
    floor: float  # its height
    ranges: Array  # the frame's range image
    blocked: Array  # (B, 2) places where something stands

    @classmethod
    def of(cls, posed: PosedFrame, xyz: Array, found: Detections) -> "Observation":
        to_fixed = posed.to_fixed
        assert to_fixed is not None
        sample = sample_points(xyz)
        floor = float(transform_points(to_fixed, found.gravity_frame.origin)[2])
        sensor_origin = transform_points(to_fixed, posed.sensor_origin)
        return cls(
            stamp=posed.frame.stamp,
            measurements=_measurements(xyz, found, to_fixed),
            to_fixed=to_fixed,
            sensor_origin=sensor_origin,
            robot=sensor_origin if posed.to_base is None else (to_fixed @ np.linalg.inv(posed.to_base))[:3, 3],
            floor=floor,
            ranges=range_image(sample if posed.in_sensor_frame else sample[:0]),
            blocked=_blocked_places(sample, to_fixed, floor),
        )

    def visibility(self, points: Array) -> tuple[Array, Array]:
        """(N,) each: whether the sensor sees a surface at each point, and whether it sees free space there."""
        in_sensor_frame = (points - self.sensor_origin) @ self.to_fixed[:3, :3]
        occupied, free = visibility(in_sensor_frame, self.ranges)
        return occupied, free


def _measurements(xyz: Array, found: Detections, to_fixed: Array) -> list[Measurement]:
    rows = np.flatnonzero(found.instance >= 0)
    if all(detected.points > _LARGE_OBJECT_POINTS for detected in found.objects):
        rows = rows[:: odd_stride(len(rows), _FRAME_SAMPLE)]
    instance = found.instance[rows]
    measurements = []
    for index, detected in enumerate(found.objects):
        own = rows[instance == index]
        points = xyz[own[:: odd_stride(len(own), _OBJECT_SAMPLE)]] if len(own) else detected.center[None]
        surface = voxel_downsample(transform_points(to_fixed, points), _SURFACE_SPACING, _SURFACE_POINTS)
        measurements.append(Measurement(detected.label, detected.score, surface))
    return measurements


def _blocked_places(sample: Array, to_fixed: Array, floor: float) -> Array:
    points = transform_points(to_fixed, sample[:: len(sample) // _BLOCKED_SAMPLE + 1])
    low, high = _BLOCKING_HEIGHTS
    blocking = points[(points[:, 2] > floor + low) & (points[:, 2] < floor + high)]
    return voxel_downsample(blocking * [1, 1, 0], _BLOCKED_SPACING, _BLOCKED_POINTS)[:, :2]
