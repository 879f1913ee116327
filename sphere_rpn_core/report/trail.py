"""What a robot saw and where it went, in bounded memory however long it drives."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..geometry.downsample import odd_stride
from ..geometry.rigid import transform_points
from ..sensors.frame import DetectedFrame, PosedFrame
from ..util.arrays import Array
from .drawing import Drawing, DrawnObject, labeled_points

_FRAMES = 100  # whose points are kept
_POINTS_A_FRAME = 4000
_PATH_POINTS = 4000

Item = TypeVar("Item")


class EvenSample(Generic[Item]):
    """At most `limit` items, spread evenly over all that were offered."""

    def __init__(self, limit: int) -> None:
        self.items: list[Item] = []
        self._limit = limit
        self._offered = 0
        self._step = 1

    def offer(self, make: Callable[[], Item]) -> None:
        if self._offered % self._step == 0:
            self.items.append(make())
        self._offered += 1
        if len(self.items) > self._limit:
            del self.items[1::2]
            self._step *= 2


class Trail:
    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._points = EvenSample[tuple[Array, Array]](_FRAMES)  # with their colors
        self._path = EvenSample[Array](_PATH_POINTS)
        self._sensor: str | None = None  # the one that the path follows
        self._is_in_map = False

    def __bool__(self) -> bool:
        return bool(self._points.items)

    def add(self, result: DetectedFrame) -> None:
        posed = result.posed
        to_fixed = posed.to_fixed
        if to_fixed is None:
            return
        if posed.odom_to_map is not None and not self._is_in_map:
            self._move_into_map(posed.odom_to_map)
        semantic = result.found.semantic
        step = odd_stride(len(semantic), _POINTS_A_FRAME)
        xyz = posed.frame.cloud.xyz
        self._points.offer(lambda: labeled_points(xyz[::step], semantic[::step], to_fixed, self._classes))
        self._sensor = self._sensor or posed.frame.sensor
        if posed.frame.sensor == self._sensor and (posed.in_sensor_frame or posed.to_base is not None):
            self._path.offer(lambda: transform_points(to_fixed, _robot_position(posed)))

    def drawing(self, title: str, objects: list[DrawnObject]) -> Drawing:
        """In the fixed frame."""
        xyz = np.concatenate([np.empty((0, 3)), *(points for points, _ in self._points.items)])
        rgb = np.concatenate([np.empty((0, 3), np.uint8), *(colors for _, colors in self._points.items)])
        return Drawing.of(title, xyz, rgb, objects, self._classes, np.reshape(self._path.items, (-1, 3)))

    def _move_into_map(self, odom_to_map: Array) -> None:
        """A localizer has started."""
        self._points.items = [(transform_points(odom_to_map, xyz), rgb) for xyz, rgb in self._points.items]
        self._path.items = [transform_points(odom_to_map, position) for position in self._path.items]
        self._is_in_map = True


def _robot_position(posed: PosedFrame) -> Array:
    """(3,) in the cloud: the robot's base, or else the sensor."""
    return posed.sensor_origin if posed.to_base is None else np.linalg.inv(posed.to_base)[:3, 3]
