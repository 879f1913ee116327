"""Where a frame was taken: gravity, the floor, the robot and the fixed frame, as far as transforms tell."""

import numpy as np

from ..cloud.gravity import GravityFrame
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.time import SECOND
from .frame import Frame, PosedFrame
from .ground import MIN_SENSOR_HEIGHT, GroundTracker
from .mount import RobotPose
from .optical_axes import in_optical_axes
from .parameters import SensorParameters
from .tf_buffer import OutOfTimeError, TransformBuffer

_SENSOR_RANGE = 30.0  # metres; a cloud whose middle is farther from its origin was not seen from there
_SENSOR_SIZE = 0.1  # metres that a driver's own frames lie apart at most
_TRANSFORM_PERIOD = 1.0  # seconds; transforms are expected at least this often
_OTHER_CLOCK = 60 * SECOND  # between a cloud and its nearest transform
_CALENDAR_TIME = 10**9 * SECOND  # the year 2001; an earlier stamp counts from some start


class PoseLookup:
    def __init__(self, transforms: TransformBuffer, ground: GroundTracker) -> None:
        self._transforms = transforms
        self._ground = ground

    def is_ahead_of_transforms(self, frame: Frame, params: SensorParameters) -> bool:
        """Whether the frame is ahead by so little that its transforms should be on their way."""
        try:
            self._to_odom(frame, params)
        except OutOfTimeError as error:
            return 0 < error.wanted - error.nearest < (_TRANSFORM_PERIOD + params.transform_wait) * SECOND
        return False

    def pose(self, frame: Frame, params: SensorParameters) -> PosedFrame:
        to_odom = None
        problem = ""
        try:
            to_odom = self._to_odom(frame, params)
        except OutOfTimeError as error:
            problem = _explained(error, frame)
        if to_odom is None and (loop := self._transforms.loop_above(frame.frame_id)):
            problem = f"the transforms form a loop, {' -> '.join([*loop, loop[0]])}; one of these must not be published"
        odom_to_map = None if to_odom is None else self._odom_to_map(frame, params)

        base, to_base = self._base(frame, params)
        to_upright = self._to_upright(frame, to_odom, to_base)
        hypotheses: tuple[GravityFrame, ...] = ()
        if to_upright is None:
            gravity_frame, hypotheses = self._ground.from_cloud(frame)
        else:
            frame = in_optical_axes(frame)
            robot = None
            if to_base is not None:
                origin = np.linalg.inv(to_base)[:3, 3]
                robot = RobotPose(
                    up=to_upright[2, :3],
                    base=origin,
                    base_on_floor=base == params.footprint_frame,
                    place=None if to_odom is None else transform_points(to_odom, origin),
                    stamp=frame.stamp,
                )
            gravity_frame = self._ground.from_transforms(frame, to_upright, robot)

        return PosedFrame(
            frame=frame,
            gravity_frame=gravity_frame,
            to_base=to_base,
            to_odom=to_odom,
            odom_to_map=odom_to_map,
            transform_problem=problem,
            hypotheses=hypotheses,
            in_sensor_frame=_is_in_sensor_frame(frame, gravity_frame, params),
        )

    def _odom_frame(self, frame: Frame, params: SensorParameters) -> str:
        has_odometry = self._transforms.connects(params.odom_frame, frame.frame_id)
        return params.odom_frame if has_odometry else params.map_frame

    def _base(self, frame: Frame, params: SensorParameters) -> tuple[str, Array | None]:
        """The robot's frame and the transform into it. Under any other name, it is the one that odometry moves."""
        for name in (params.footprint_frame, params.base_frame):
            if self._transforms.connects(name, frame.frame_id):
                return name, self._latest(name, frame)
        chain = self._transforms.ancestors(frame.frame_id)
        odom = self._odom_frame(frame, params)
        if odom in chain[1:]:
            name = chain[chain.index(odom) - 1]
            to_base = self._latest(name, frame)
            if to_base[2, 3] > MIN_SENSOR_HEIGHT:
                return name, to_base
        return "", None

    def _to_upright(self, frame: Frame, to_odom: Array | None, to_base: Array | None) -> Array | None:
        """Into a frame whose z is up: odometry's, the robot's, or the root of a tree that holds more than a sensor."""
        if not self._transforms.has(frame.frame_id):
            return None  # a cloud that merely has the name of an upright frame says nothing about gravity
        if to_odom is not None:
            return to_odom
        if to_base is not None:
            return to_base
        to_root = self._latest(self._transforms.ancestors(frame.frame_id)[-1], frame)
        return to_root if np.linalg.norm(to_root[:3, 3]) > _SENSOR_SIZE else None

    def _latest(self, target: str, frame: Frame) -> Array:
        return self._transforms.lookup(target, frame.frame_id, frame.stamp, nearest=True)

    def _to_odom(self, frame: Frame, params: SensorParameters) -> Array | None:
        odom = self._odom_frame(frame, params)
        if not self._transforms.connects(odom, frame.frame_id):
            return None
        return self._transforms.lookup(odom, frame.frame_id, frame.stamp)

    def _odom_to_map(self, frame: Frame, params: SensorParameters) -> Array | None:
        """A localiser's correction changes slowly and may come late, so its latest word will do."""
        if not self._transforms.connects(params.map_frame, frame.frame_id):
            return None
        return self._transforms.lookup(params.map_frame, self._odom_frame(frame, params), frame.stamp, nearest=True)


def _explained(error: OutOfTimeError, frame: Frame) -> str:
    if abs(error.wanted - error.nearest) <= _OTHER_CLOCK:
        return str(error)
    problem = f"{error}: they are on different clocks"
    if not error.wanted < _CALENDAR_TIME < error.nearest:
        return f"{problem}; check use_sim_time"
    is_ouster = frame.frame_id.lstrip("/").startswith(("os_", "os1_")) or frame.cloud.field("ambient") is not None
    own_clock = f"{problem}; the sensor stamps with its own clock, which counts from when it was switched on"
    if is_ouster:
        return f"{own_clock}. Start Ouster's driver with timestamp_mode:=TIME_FROM_ROS_TIME"
    return f"{own_clock} (for Ouster: timestamp_mode:=TIME_FROM_ROS_TIME), or it alone is on simulated time"


def _is_in_sensor_frame(frame: Frame, gravity_frame: GravityFrame, params: SensorParameters) -> bool:
    if frame.frame_id.lstrip("/") in (params.map_frame, params.odom_frame, params.footprint_frame, params.base_frame):
        return False
    if gravity_frame.sensor_origin is not None:
        return not gravity_frame.sensor_origin.any()
    return bool(np.abs(gravity_frame.origin).max() < _SENSOR_RANGE)
