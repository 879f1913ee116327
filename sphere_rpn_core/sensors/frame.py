"""One cloud on its way through the pipeline: as it arrived, with its poses, and with its objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..cloud.cloud import Cloud
from ..cloud.gravity import GravityFrame
from ..results import Detections, MovingObject
from ..util.arrays import Array
from ..vision.picture import Picture

BLIND_BELOW = 40  # valid points, or voxels of them


class CameraImages(Protocol):
    @property
    def picture(self) -> Picture | None: ...

    def awaits_color(self, now: float) -> bool: ...


@dataclass(frozen=True)
class Frame:
    sensor: str  # its topic
    stamp: int  # nanoseconds
    frame_id: str
    cloud: Cloud
    camera: CameraImages | None = None  # if the cloud was made from a depth image

    @property
    def picture(self) -> Picture | None:
        """The camera's own image. Reading it, or the cloud's colors, decodes it."""
        return None if self.camera is None else self.camera.picture

    @property
    def is_optical(self) -> bool:
        """Whether the cloud's axes are said to be a camera's: z forward and y down."""
        return self.camera is not None or "optical" in self.frame_id

    def awaits_color(self, now: float) -> bool:
        """Whether detection should wait for a color image that is on its way."""
        return self.camera is not None and self.camera.awaits_color(now)


@dataclass(frozen=True, kw_only=True)
class PosedFrame:
    """A frame with its (4, 4) transforms, where they exist."""

    frame: Frame
    gravity_frame: GravityFrame
    to_base: Array | None = None
    to_odom: Array | None = None
    odom_to_map: Array | None = None
    transform_problem: str = ""  # why transforms that exist could not be used
    hypotheses: tuple[GravityFrame, ...] = ()  # where up is in doubt, all that `gravity_frame` could be
    in_sensor_frame: bool = True  # if not, nothing says from where the points were seen

    @property
    def sensor_origin(self) -> Array:
        """(3,) in the cloud, from where ranges count: the sensor, or else the robot, or else the middle."""
        if self.in_sensor_frame:
            return np.zeros(3)
        if self.to_base is None:
            return self.gravity_frame.origin
        return np.linalg.inv(self.to_base)[:3, 3]

    @property
    def to_fixed(self) -> Array | None:
        """Into the map's frame if there is a localiser, and else into odometry's."""
        if self.to_odom is None or self.odom_to_map is None:
            return self.to_odom
        return np.asarray(self.odom_to_map @ self.to_odom)


@dataclass(frozen=True, kw_only=True)
class DetectedFrame:
    posed: PosedFrame
    found: Detections
    ids: list[str]  # of its objects in the map; empty strings without a fixed frame
    seconds: float  # that the detector took for its batch
    fixed_frame: str = ""  # empty if the frame could not be placed in one
    moving: Sequence[MovingObject] = ()  # in that frame, with those that other sensors have just seen

    @property
    def blind(self) -> bool:
        return not self.found.objects and int(np.count_nonzero(self.found.semantic >= 0)) < BLIND_BELOW
