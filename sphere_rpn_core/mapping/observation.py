"""What one frame shows, in the fixed frame: its objects, and the space that it saw to be free."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..classes import Traits
from ..cloud.surfels import sample_points
from ..geometry.boxes import Box
from ..geometry.downsample import odd_stride, voxel_downsample
from ..geometry.range_image import range_image, visibility
from ..geometry.rigid import transform_points
from ..results import DetectedObject, Detections
from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from ..util.jit import kernel
from .surface import spacing_for

_SURFACE_POINTS = 400  # that are kept of a detected object...
_OBJECT_SAMPLE = 1000  # ...and about how many they are chosen from
_STRAY_MARGIN = 0.1  # metres outside its object's box, beyond which a point was labeled by mistake
_ON_FLOOR = 0.06  # metres; an object's lower points are mostly the floor around its feet
_MIN_RAISED_SHARE = 0.2
_BLOCKING_HEIGHTS = (0.1, 1.5)  # metres over the floor at which something is in a robot's way
_BLOCKED_SAMPLE = 4000
_BLOCKED_SPACING = 0.1  # metres
_BLOCKED_POINTS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """One detected object."""

    label: str
    score: float
    points: Array  # (M, 3), evenly spread over its seen surface
    box: Box  # of the whole object or of its seen part, as the detector's weights give it
    front: Array | None  # (3,)


class Observation:
    def __init__(
        self, posed: PosedFrame, xyz: Array, found: Detections, to_fixed: Array, traits: Mapping[str, Traits]
    ) -> None:
        """`found` labels `xyz`, which `to_fixed` (4, 4) takes into the fixed frame."""
        self._inputs = (posed, xyz, found)
        self._traits = traits
        self.stamp = posed.frame.stamp
        self.to_fixed = to_fixed
        self.sensor_origin = transform_points(to_fixed, posed.sensor_origin)
        self.robot = self.sensor_origin if posed.to_base is None else (to_fixed @ np.linalg.inv(posed.to_base))[:3, 3]
        self.shows_free_space = posed.in_sensor_frame
        self.floor = float(transform_points(to_fixed, found.gravity_frame.origin)[2])  # its height...
        self.floor_is_known = found.floor is not None  # ...which may be a guess
        along_walls = to_fixed[:3, :3] @ found.gravity_frame.rotation[0]
        self.wall_yaw = float(np.arctan2(along_walls[1], along_walls[0]))
        lowest = self.floor + _ON_FLOOR if self.floor_is_known else -np.inf
        self.measurements = _measurements(xyz, found, to_fixed, lowest)  # in the order of `found.objects`
        self.movers = [each for each in self.measurements if traits[each.label].moves]
        self.still = [each for each in self.measurements if not traits[each.label].moves]

    def corrected(self, correction: Array) -> "Observation":
        """As if the sensor had been somewhere else."""
        return Observation(*self._inputs, correction @ self.to_fixed, self._traits)

    @cached_property
    def ranges(self) -> Array:
        return np.asarray(range_image(self._sample, self.sensor_origin))

    def visibility(self, points: Array) -> tuple[Array, Array]:
        """For points (..., 3): whether the sensor sees a surface at each, and whether it sees free space there."""
        shape = points.shape[:-1]
        if not self.shows_free_space:
            return np.zeros(shape, bool), np.zeros(shape, bool)
        occupied, free = visibility(points.reshape(-1, 3), self.sensor_origin, self.ranges)
        return occupied.reshape(shape), free.reshape(shape)

    def upright_points(self, about: int) -> Array:
        """(N, 3) of what stands on the floor, which tells one heading from another."""
        return self._standing[:: odd_stride(len(self._standing), about)]

    @cached_property
    def blocked(self) -> Array:
        """(B, 2) places where something stands that will stay there."""
        return voxel_downsample(self._standing * [1, 1, 0], _BLOCKED_SPACING, _BLOCKED_POINTS)[:, :2]

    @cached_property
    def _standing(self) -> Array:
        points = self._sample[:: odd_stride(len(self._sample), _BLOCKED_SAMPLE)]
        low, high = _BLOCKING_HEIGHTS
        points = points[(points[:, 2] > self.floor + low) & (points[:, 2] < self.floor + high)]
        for mover in self.movers:
            points = points[~mover.box.holds(points, _BLOCKED_SPACING)]
        return points

    @cached_property
    def _sample(self) -> Array:
        return transform_points(self.to_fixed, sample_points(self._inputs[1]))


def _measurements(xyz: Array, found: Detections, to_fixed: Array, lowest: float) -> list[Measurement]:
    if not found.objects:
        return []
    fewest = min(detected.points for detected in found.objects)
    rows, counts = _sample_rows(found.instance, len(found.objects), odd_stride(fewest, _OBJECT_SAMPLE // 2))
    return [
        _measurement(detected, xyz[rows[index, : counts[index]]], to_fixed, lowest)
        for index, detected in enumerate(found.objects)
    ]


def _measurement(detected: DetectedObject, points: Array, to_fixed: Array, lowest: float) -> Measurement:
    """Points under the height `lowest` are left out."""
    points = points[detected.box.holds(points, _STRAY_MARGIN)]
    points = transform_points(to_fixed, points if len(points) else detected.box.center[None])
    is_raised = points[:, 2] > lowest
    if is_raised.mean() > _MIN_RAISED_SHARE:  # else it lies flat on the floor
        points = points[is_raised]
    return Measurement(
        label=detected.label,
        score=detected.score,
        points=voxel_downsample(points, spacing_for(detected.box), _SURFACE_POINTS),
        box=detected.box.transformed(to_fixed),
        front=None if detected.front is None else to_fixed[:3, :3] @ detected.front,
    )


@kernel
def _sample_rows(instance: Array, objects: int, step: int) -> tuple[Array, Array]:
    """An even choice (objects, `_OBJECT_SAMPLE`) of each object's rows, and how many those are."""
    totals = np.zeros(objects, np.int64)
    for row in range(0, len(instance), step):
        if instance[row] >= 0:
            totals[instance[row]] += 1
    rows = np.empty((objects, _OBJECT_SAMPLE), np.int64)
    counts = np.zeros(objects, np.int64)
    met = np.zeros(objects, np.int64)
    for row in range(0, len(instance), step):
        index = instance[row]
        if index >= 0:
            if met[index] * _OBJECT_SAMPLE >= counts[index] * totals[index]:
                rows[index, counts[index]] = row
                counts[index] += 1
            met[index] += 1
    return rows, counts
