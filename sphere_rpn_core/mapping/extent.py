"""An object's steady box and its front, from its surface and from the boxes that the detector gave it."""

from cmath import phase, rect
from dataclasses import dataclass, replace
from math import atan2, cos, pi, sin

import numpy as np

from ..geometry.boxes import Box
from ..geometry.rigid import transform_points, yaw_rotation
from ..util.arrays import Array
from ..util.jit import kernel
from .observation import Measurement

_QUARTER = pi / 2
_MEMORY = 25.0  # whole views; older ones fade
_STRAY_SHARE = 0.01  # of the points, which may stick out of each side
_WALL_AREA = 1.1  # a box along the walls is preferred unless its footprint is this many times the best one's
_WALL_VOTES = 3  # against one each for the detector's box and the surface's
_LONGER = 1.25  # times; only then do the sides change places, or a square chair would keep turning by 90 degrees
_FRONT_AGREEMENT = 0.4  # the length of the mean of the fronts, under which the front is unknown
_FRONT_SNAP = np.radians(25)  # a front that is this near to a side's normal is that normal


def yaw_of(box: Box) -> float:
    return atan2(box.rotation[1, 0], box.rotation[0, 0])


@dataclass(frozen=True, eq=False, kw_only=True)
class Extent:
    """Running means over the views. The sides of a box look alike, so its yaw is averaged modulo a quarter turn."""

    weight: float  # whole views
    heading: complex  # the mean of exp(4i yaw)
    yaw: float  # that heading, in the quarter that the box has had so far
    center: Array  # (3,) of the detected boxes
    size: Array  # (3,) of the detected boxes, along `yaw`, across it and up
    scatter: Array  # (3, 3) the covariance of their centers
    facing: complex  # the mean of the detected fronts

    @classmethod
    def of(cls, box: Box) -> "Extent":
        yaw = yaw_of(box)
        return cls(
            weight=0,
            heading=rect(1, 4 * yaw),
            yaw=yaw,
            center=box.center,
            size=box.size,
            scatter=np.zeros((3, 3)),
            facing=0j,
        )

    def seen(self, measurement: Measurement, weight: float, surface: Array, wall_yaw: float) -> "Extent":
        """`weight` says how much of the object the measurement shows, from 0 to 1. `surface` is (N, 3)."""
        total = min(self.weight + weight, _MEMORY)
        gain = weight / total
        heading = self.heading + gain * (_heading_votes(measurement.box, surface, wall_yaw) - self.heading)
        yaw = phase(heading) / 4
        yaw += round((self.yaw - yaw) / _QUARTER) * _QUARTER

        is_turned = round((yaw_of(measurement.box) - yaw) / _QUARTER) % 2
        measured_size = measurement.box.size[[1, 0, 2]] if is_turned else measurement.box.size
        offset = measurement.box.center - self.center
        facing = self.facing
        if measurement.front is not None:
            facing += (gain if facing else 1) * (complex(*measurement.front[:2]) - facing)
        return Extent(
            weight=total,
            heading=heading,
            yaw=yaw,
            center=self.center + gain * offset,
            size=self.size + gain * (measured_size - self.size),
            scatter=(1 - gain) * (self.scatter + gain * np.outer(offset, offset)),
            facing=facing,
        )

    def box_around(self, surface: Array) -> Box:
        """Holds both the seen `surface` (N, 3) and what the detector expects behind it."""
        rotation = yaw_rotation(self.yaw)
        low, high = _bounds(surface - self.center, self.yaw)
        low = np.minimum(low, -self.size / 2)
        high = np.maximum(high, self.size / 2)
        return Box(self.center + rotation @ (low + high) / 2, high - low, rotation)

    def with_longer_side_first(self, box: Box) -> "Extent":
        if box.size[1] <= _LONGER * box.size[0]:
            return self
        return replace(self, yaw=phase(rect(1, self.yaw + _QUARTER)), size=self.size[[1, 0, 2]])

    def front(self) -> Array | None:
        if abs(self.facing) < _FRONT_AGREEMENT:
            return None
        yaw = phase(self.facing)
        side = self.yaw + round((yaw - self.yaw) / _QUARTER) * _QUARTER
        if abs(side - yaw) < _FRONT_SNAP:
            yaw = side
        return np.array([cos(yaw), sin(yaw), 0])

    def transformed(self, matrix: Array) -> "Extent":
        rotation = matrix[:3, :3]
        turn = atan2(rotation[1, 0], rotation[0, 0])
        return replace(
            self,
            heading=self.heading * rect(1, 4 * turn),
            yaw=self.yaw + turn,
            center=transform_points(matrix, self.center),
            scatter=rotation @ self.scatter @ rotation.T,
            facing=self.facing * rect(1, turn),
        )


def _heading_votes(detected: Box, surface: Array, wall_yaw: float) -> complex:
    fitted_yaw = yaw_of(Box.around(surface))
    yaws = [yaw_of(detected), fitted_yaw]
    if _area(surface, wall_yaw) < _WALL_AREA * _area(surface, fitted_yaw):
        yaws += [wall_yaw] * _WALL_VOTES
    return sum(rect(1, 4 * yaw) for yaw in yaws) / len(yaws)


def _area(points: Array, yaw: float) -> float:
    low, high = _bounds(points, yaw)
    return float((high[0] - low[0]) * (high[1] - low[1]))


@kernel
def _bounds(points: Array, yaw: float) -> tuple[Array, Array]:
    """The least and the greatest (3,) coordinates of all but a few points, along `yaw`, across it and up."""
    strays = int(_STRAY_SHARE * len(points))
    least = np.full((6, strays + 1), np.inf)  # of each coordinate and of its negative, in rising order
    along_x, along_y = np.cos(yaw), np.sin(yaw)
    for row in range(len(points)):
        along = along_x * points[row, 0] + along_y * points[row, 1]
        across = along_x * points[row, 1] - along_y * points[row, 0]
        for side, value in enumerate((along, across, points[row, 2], -along, -across, -points[row, 2])):
            place = strays
            if value < least[side, place]:
                while place and value < least[side, place - 1]:
                    least[side, place] = least[side, place - 1]
                    place -= 1
                least[side, place] = value
    return least[:3, strays].copy(), -least[3:, strays]
