"""Where a frame was taken: gravity, the floor, the robot and the fixed frame, as far as transforms tell."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from ..arrays import Array
from ..cloud.cloud import Cloud
from ..cloud.level import Level, find_level, find_levels, height_over_floor
from .settings import Settings
from .transforms import SECOND, OutOfTimeError, Transforms

_VOTES = 5  # frames on which the network is asked which way up a sensor without transforms is
_SENSOR_RANGE = 30.0  # metres; a cloud whose middle is farther from its origin was not seen from there
_HIGHEST_BASE = 1.0  # metres from the floor to the robot's frame


@dataclass(frozen=True)
class Frame:
    sensor: str  # its topic
    stamp: int  # nanoseconds
    frame_id: str
    cloud: Cloud


@dataclass(frozen=True)
class Placed:
    """A frame with its (4, 4) transforms, where they exist."""

    frame: Frame
    level: Level
    to_base: Array | None = None
    to_odom: Array | None = None
    odom_to_map: Array | None = None
    trouble: str = ""  # why transforms that exist could not be used
    rivals: tuple[Level, ...] = ()  # where up is in doubt, all that `level` could be
    in_sensor_frame: bool = True  # if not, nothing says from where the points were seen

    @property
    def eye(self) -> Array:
        """(3,) in the cloud, from where ranges count: the sensor, or else the robot, or else the middle."""
        if self.in_sensor_frame:
            return np.zeros(3)
        return self.level.origin if self.to_base is None else np.linalg.inv(self.to_base)[:3, 3]

    @property
    def to_fixed(self) -> Array | None:
        return self.to_odom if self.to_odom is None or self.odom_to_map is None else self.odom_to_map @ self.to_odom


class Placer:
    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self.ups: dict[str, list[Array]] = {}  # by sensor, the network's answers
        self._frames = 0
        self._base_heights: deque[float] = deque(maxlen=31)  # of the robot's frame over floors that were seen

    def must_wait(self, frame: Frame, settings: Settings) -> bool:
        """Whether the frame is a little ahead of its transforms, which should be on their way."""
        try:
            self._to_odom(frame, settings)
        except OutOfTimeError as error:
            return 0 < error.wanted - error.nearest < (1 + settings.transform_wait) * SECOND
        return False

    def place(self, frame: Frame, settings: Settings) -> Placed:
        transforms, source, trouble = self._transforms, frame.frame_id, ""
        try:
            to_odom = self._to_odom(frame, settings)
        except OutOfTimeError as error:
            clocks = abs(error.wanted - error.nearest) > 60 * SECOND
            to_odom, trouble = None, str(error) + ": they are on different clocks; check use_sim_time" * clocks
        odom_to_map = None
        rivals: tuple[Level, ...] = ()
        if to_odom is not None and transforms.connects(settings.map_frame, source):
            # A localiser's correction changes slowly and may come late, so its latest word will do.
            odom = self._odom_frame(frame, settings)
            odom_to_map = transforms.lookup(settings.map_frame, odom, frame.stamp, nearest=True)
        bases = (settings.footprint_frame, settings.base_frame)
        base = next((name for name in bases if transforms.connects(name, source)), None)
        to_base = transforms.lookup(base, source, frame.stamp, nearest=True) if base else None
        # A cloud that merely has the name of such a frame says nothing about gravity or the floor.
        upright = next((pose for pose in (to_odom, to_base) if pose is not None), None)
        if upright is None or not transforms.has(source):
            levels = find_levels(frame.cloud.xyz, "optical" if "optical" in source else "auto")
            votes = self.ups.get(frame.sensor, [])
            level = max(levels, key=lambda level: sum(level.rotation[2] @ up > 0.7 for up in votes))
            rivals = tuple(levels) if len(levels) > 1 and len(votes) < _VOTES else ()
        elif to_base is None:
            level = find_level(frame.cloud.xyz, upright[2, :3])
        else:
            level = self._level_under_robot(frame.cloud.xyz, upright[2, :3], to_base, base == settings.footprint_frame)
        not_sensors = (settings.map_frame, settings.odom_frame, *bases)
        in_sensor_frame = source.lstrip("/") not in not_sensors and np.abs(level.origin).max() < _SENSOR_RANGE
        return Placed(frame, level, to_base, to_odom, odom_to_map, trouble, rivals, bool(in_sensor_frame))

    def _odom_frame(self, frame: Frame, settings: Settings) -> str:
        has_odometry = self._transforms.connects(settings.odom_frame, frame.frame_id)
        return settings.odom_frame if has_odometry else settings.map_frame

    def _to_odom(self, frame: Frame, settings: Settings) -> Array | None:
        odom = self._odom_frame(frame, settings)
        if not self._transforms.connects(odom, frame.frame_id):
            return None
        return self._transforms.lookup(odom, frame.frame_id, frame.stamp)

    def _level_under_robot(self, xyz: Array, up: Array, to_base: Array, base_on_floor: bool) -> Level:
        """The robot's frame may be at axle height, so the floor is remembered from the frames that show it."""
        base, heights = np.linalg.inv(to_base)[:3, 3], self._base_heights
        self._frames += 1
        if not base_on_floor and (len(heights) < 5 or self._frames % 10 == 0):
            height = height_over_floor(xyz, up, base)
            if height is not None and -0.05 < height < _HIGHEST_BASE:
                heights.append(height)
        return find_level(xyz, up, float(up @ base) - (median(heights) if heights and not base_on_floor else 0))
