"""Where a frame was taken: gravity, the floor, the robot and the fixed frame, as far as transforms tell."""

import numpy as np

from ..cloud.gravity import GravityFrame
from ..util.arrays import Array
from ..util.time import SECOND
from .frame import Frame, PosedFrame
from .ground import GroundTracker
from .parameters import SensorParameters
from .tf_buffer import OutOfTimeError, TransformBuffer

_SENSOR_RANGE = 30.0  # metres; a cloud whose middle is farther from its origin was not seen from there
_TRANSFORM_PERIOD = 1.0  # seconds; transforms are expected at least this often
_OTHER_CLOCK = 60 * SECOND  # between a cloud and its nearest transform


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
            problem = _explained(error)
        odom_to_map = None if to_odom is None else self._odom_to_map(frame, params)

        base = self._base_frame(frame, params)
        to_base = self._transforms.lookup(base, frame.frame_id, frame.stamp, nearest=True) if base else None

        to_upright = to_base if to_odom is None else to_odom
        hypotheses: tuple[GravityFrame, ...] = ()
        # A cloud that merely has the name of an upright frame says nothing about gravity or the floor.
        if to_upright is None or not self._transforms.has(frame.frame_id):
            gravity_frame, hypotheses = self._ground.from_cloud(frame)
        else:
            base_on_floor = base == params.footprint_frame
            gravity_frame = self._ground.from_transforms(frame, to_upright[2, :3], to_base, base_on_floor)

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

    def _base_frame(self, frame: Frame, params: SensorParameters) -> str | None:
        names = (params.footprint_frame, params.base_frame)
        return next((name for name in names if self._transforms.connects(name, frame.frame_id)), None)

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


def _explained(error: OutOfTimeError) -> str:
    if abs(error.wanted - error.nearest) > _OTHER_CLOCK:
        return f"{error}: they are on different clocks; check use_sim_time"
    return str(error)


def _is_in_sensor_frame(frame: Frame, gravity_frame: GravityFrame, params: SensorParameters) -> bool:
    if frame.frame_id.lstrip("/") in (params.map_frame, params.odom_frame, params.footprint_frame, params.base_frame):
        return False
    return bool(np.abs(gravity_frame.origin).max() < _SENSOR_RANGE)
