"""Pairs a depth camera's messages into frames. Nothing is decoded until it is read, so dropped frames are free."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..cloud.checks import checked_colors
from ..cloud.cloud import Cloud
from ..cloud.depth_image import back_project
from ..cloud.images import color_pixels, depth_pixels
from ..cloud.lens import Lens, lens_of
from ..errors import InputError
from ..util.arrays import Array
from ..util.time import SECOND, nanoseconds
from ..vision.picture import Picture
from .camera_topics import CameraTopics, is_rectified
from .frame import Frame
from .parameters import SensorParameters
from .registration import aligned_lens, register
from .tf_buffer import TransformBuffer

_SAME_MOMENT = SECOND // 100  # no later color image can be much nearer in time than this
_MAX_APART = 3 * SECOND // 20  # so that color at 5 Hz still serves every depth image
_COLOR_WAIT = 0.3  # seconds for which detection waits for a color image
_COLOR_SILENT = 1.0  # seconds after which color is no longer waited for
_MESSAGES_KEPT = 16  # of color and of each camera info
_DEPTHS_KEPT = 60  # until the first camera info comes
_SAME_PLACE = 1e-3  # between the entries of two transforms
_MIN_BODY_UP_COSINE = 0.5  # an optical frame with its z this near to up would see only the ceiling
_BODY_TO_OPTICAL = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])
_XYZ = np.dtype([(axis, np.float32) for axis in "xyz"])


class RgbdStreams:
    """What is known of a camera apart from its images."""

    def __init__(
        self,
        topics: CameraTopics,
        transforms: TransformBuffer,
        params: SensorParameters,
        on_problem: Callable[[str], object],
    ) -> None:
        """`on_problem` is told why color is left out, or may be out of place."""
        self.topics = topics
        self.transforms = transforms
        self.on_problem = on_problem
        self.depth_unit = params.meters_per_depth_unit
        self.depth_infos: deque[Any] = deque(maxlen=_MESSAGES_KEPT)
        self.color_infos: deque[Any] = deque(maxlen=_MESSAGES_KEPT)
        self._robot_frames = (params.base_frame, params.footprint_frame)

    def to_optical(self, frame_id: str) -> Array:
        """(4, 4) from an image's frame into optical axes. Simulators often name the camera's body, whose z is up."""
        robots = [name for name in self._robot_frames if self.transforms.connects(name, frame_id)]
        if "optical" in frame_id or not robots:
            return np.eye(4)
        is_body = self.transforms.lookup(robots[0], frame_id, 0, nearest=True)[2, 2] > _MIN_BODY_UP_COSINE
        return _BODY_TO_OPTICAL if is_body else np.eye(4)


class RgbdPairing:
    """Its caller's clock may be any that counts seconds."""

    def __init__(self, sensor: str, streams: RgbdStreams) -> None:
        self._sensor = sensor
        self.streams = streams
        self._depths: deque[Any] = deque(maxlen=_DEPTHS_KEPT)
        self._colors: deque[Any] = deque(maxlen=_MESSAGES_KEPT)
        self._unpaired: list[RgbdCloud] = []
        self._color_heard: float | None = None

    def add(self, topic: str, message: Any, now: float) -> list[Frame]:
        """A frame comes as soon as its depth is there, for obstacles. Its color may follow; see `awaits_color`."""
        streams = self.streams
        if topic == streams.topics.depth_info:
            streams.depth_infos.append(message)
        if topic == streams.topics.color_info:
            streams.color_infos.append(message)
        if topic == streams.topics.color:
            self._colors.append(message)
            self._color_heard = now
        if topic == streams.topics.depth:
            self._depths.append(message)

        frames = []
        while self._depths and streams.depth_infos:
            frames.append(self._frame(self._depths.popleft(), now))
        self._pair(now)
        return frames

    def _frame(self, depth: Any, now: float) -> Frame:
        if self._color_heard is None:
            self._color_heard = now  # it may be about to start
        expects_color = bool(self.streams.topics.color) and abs(now - self._color_heard) < _COLOR_SILENT
        cloud = RgbdCloud(depth, self.streams, color_deadline=now + _COLOR_WAIT if expects_color else -np.inf)
        self._unpaired.append(cloud)
        return Frame(self._sensor, _stamp(depth), depth.header.frame_id, cloud, camera=cloud)

    def _pair(self, now: float) -> None:
        self._unpaired = [cloud for cloud in self._unpaired if cloud.awaits_color(now)]
        if not self._colors:
            return
        has_info = self.streams.color_infos or not self.streams.topics.color_info
        for cloud in self._unpaired:
            nearest = _nearest(self._colors, cloud.stamp)
            if abs(_stamp(nearest) - cloud.stamp) <= _MAX_APART:
                cloud.color = nearest
                cloud.color_info = _nearest(self.streams.color_infos, _stamp(nearest))
            if has_info and _stamp(self._colors[-1]) >= cloud.stamp - _SAME_MOMENT:
                cloud.color_deadline = -np.inf


class RgbdCloud(Cloud):
    """The organized cloud of a depth message. Depth is decoded by the first use, and color by `rgb` or `picture`."""

    def __init__(self, depth: Any, streams: RgbdStreams, color_deadline: float) -> None:
        self._depth = depth
        self._depth_info = _nearest(streams.depth_infos, _stamp(depth))
        self._depth_unit = streams.depth_unit
        self._streams = streams
        self.stamp = _stamp(depth)
        self.color: Any = None
        self.color_info: Any = None
        self.color_deadline = color_deadline

    def awaits_color(self, now: float) -> bool:
        return now < self.color_deadline

    @cached_property
    def records(self) -> Array:
        lens = self._points[1]
        return self.xyz.view(_XYZ).reshape(lens.height, lens.width)

    @cached_property
    def xyz(self) -> Array:
        optical = self._points[0]
        if self._to_optical is _BODY_TO_OPTICAL:
            return np.asarray(optical @ _BODY_TO_OPTICAL[:3, :3].astype(np.float32))
        return optical

    @property
    def rgb(self) -> Array | None:
        return self._colors[0]

    @property
    def picture(self) -> Picture | None:
        return self._colors[1]

    @cached_property
    def _to_optical(self) -> Array:
        return self._streams.to_optical(self._depth.header.frame_id)

    @cached_property
    def _points(self) -> tuple[Array, Lens]:
        """In optical axes."""
        depth = depth_pixels(self._depth, self._depth_unit)
        height, width = depth.shape
        lens = lens_of(self._depth_info, width, height, is_rectified(self._streams.topics.depth))
        return back_project(depth, lens), lens

    @cached_property
    def _colors(self) -> tuple[Array | None, Picture | None]:
        """Bad color costs the frame its color alone."""
        topics = self._streams.topics
        xyz, depth_lens = self._points
        if not topics.color:
            return None, None
        try:
            if self.color is None:
                raise InputError(f"no image came that is stamped within {_MAX_APART / SECOND} s of the depth")
            pixels = color_pixels(self.color)
            rgb, picture = register(xyz, depth_lens, pixels, *self._color_camera(pixels, depth_lens))
        except InputError as error:
            self._streams.on_problem(f"color from {topics.color} is not used: {error}")
            return None, None
        return checked_colors(rgb, len(xyz)), replace(picture, to_camera=picture.to_camera @ self._to_optical)

    def _color_camera(self, pixels: Array, depth_lens: Lens) -> tuple[Lens, Array]:
        """Its lens, and the transform from the depth's optical axes into its own."""
        topics = self._streams.topics
        transforms = self._streams.transforms
        depth_frame = self._depth.header.frame_id
        color_frame = self.color.header.frame_id
        is_located = transforms.connects(color_frame, depth_frame)
        to_color: Array = np.eye(4)
        if is_located:
            between = transforms.lookup(color_frame, depth_frame, self.stamp, nearest=True)
            to_color = self._streams.to_optical(color_frame) @ between @ self._to_optical.T
        missing = f"no transform joins {color_frame!r} to {depth_frame!r}"

        if self.color_info is None:
            if topics.is_aligned or (is_located and np.allclose(to_color, np.eye(4), atol=_SAME_PLACE)):
                return aligned_lens(depth_lens, pixels), np.eye(4)
            raise InputError(f"it has no camera info, and its frame is not the depth's {depth_frame!r}")

        height, width = pixels.shape[:2]
        lens = lens_of(self.color_info, width, height, is_rectified(topics.color))
        if not is_located and not topics.is_one_device:
            raise InputError(missing)
        if not is_located and lens != depth_lens:
            self._streams.on_problem(f"{missing}, so color may be a few centimetres out of place")
        return lens, to_color


def _nearest(messages: deque[Any], stamp: int) -> Any:
    """In time; the newest among equals, and None if there is none."""
    return min(reversed(messages), key=lambda message: abs(_stamp(message) - stamp), default=None)


def _stamp(message: Any) -> int:
    return nanoseconds(message.header.stamp)
