"""Follows the localizer's transform from odom to map, and tells its jumps from its glitches."""

import numpy as np

from ..geometry.rigid import transform_points
from ..util.arrays import Array

_JUMP = 0.25  # metres by which a correction moves the sensor's surroundings at once...
_SURROUNDINGS = 2.0 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])  # ...which are these, in metres
_HOLD = 0.35  # seconds for which odometry is trusted over a jump


class Localization:
    def __init__(self) -> None:
        self.odom_to_map: Array | None = None  # (4, 4) as far as it is believed
        self._doubted_since: float | None = None

    def follow(self, odom_to_map: Array, sensor_in_odom: Array, now: float) -> Array | None:
        """Returns a jump (4, 4) of the map frame once it has lasted."""
        believed = self.odom_to_map
        jump = None
        if believed is not None and is_jump(believed, odom_to_map, sensor_in_odom):
            if self._doubted_since is None:
                self._doubted_since = now
            if now - self._doubted_since < _HOLD:
                return None
            jump = odom_to_map @ np.linalg.inv(believed)
        self.odom_to_map = odom_to_map
        self._doubted_since = None
        return jump


def is_jump(before: Array, after: Array, sensor_in_odom: Array) -> bool:
    """Between two transforms (4, 4) from odom to map."""
    places = sensor_in_odom + _SURROUNDINGS
    return bool(
        np.linalg.norm(transform_points(after, places) - transform_points(before, places), axis=1).max() > _JUMP
    )
