"""The outputs that are for people to look at: markers, the overlay, and the frames of RViz's view."""

from collections.abc import Sequence

import numpy as np

from ..mapping.snapshot import MappedObject, Snapshot
from ..overlay.draw import draw_overlay
from ..sensors.frame import DetectedFrame
from ..util.arrays import Array
from ..util.time import SECOND
from . import markers
from .builders import Message, header_of
from .view_frames import ground_pose, view_frames

_MAPPED_SHOWN = 200  # the objects nearest to the robot; RViz cannot keep up with thousands of names
_SHOWN_FOR = 3 * SECOND  # after which a silent sensor's markers are left out


class Display:
    """Remembers the newest frames and map, since the markers of each make room for those of the others."""

    def __init__(self) -> None:
        self._newest: dict[str, DetectedFrame] = {}  # by sensor, in the order in which they appeared
        self._map_frame = ""
        self._mapped: Sequence[MappedObject] = ()
        self._camera = ""  # the sensor that `overlay` keeps to

    def add_frame(self, result: DetectedFrame) -> None:
        stamp = result.posed.frame.stamp
        recent = [old for old in self._newest.values() if abs(stamp - old.posed.frame.stamp) < _SHOWN_FOR]
        self._newest = {shown.posed.frame.sensor: shown for shown in (*recent, result)}

    def set_map(self, snapshot: Snapshot) -> None:
        self._map_frame = snapshot.frame
        self._mapped = snapshot.objects
        if len(self._mapped) > _MAPPED_SHOWN:
            self._mapped = [mapped for mapped, _ in snapshot.nearest(at_most=_MAPPED_SHOWN)]

    @property
    def followed(self) -> DetectedFrame | None:
        """The newest frame of the one sensor that RViz's view keeps to, for as long as it sends."""
        return next(iter(self._newest.values()), None)

    def overlays(self, result: DetectedFrame, topics: Sequence[str]) -> dict[str, Message]:
        """The image for each of the wanted topics. `overlay` shows one camera, for as long as that sends."""
        sensor = result.posed.frame.sensor
        if self._camera != sensor and self._camera in self._newest:
            topics = [topic for topic in topics if topic != "overlay"]
        if not topics or not (image := _overlay_image(result)):
            return {}
        if "overlay" in topics:
            self._camera = sensor
        return dict.fromkeys(topics, image)

    def view_frames(self, result: DetectedFrame) -> Message:
        return view_frames(result.posed, self._map_frame)

    def frame_markers(self) -> Message:
        return markers.frame_markers(list(self._newest.values()), self._mapped)

    def map_markers(self, head: Message) -> Message:
        ground: Array = np.eye(4)
        if (followed := self.followed) and followed.posed.to_fixed is not None:
            ground = followed.posed.to_fixed @ ground_pose(followed.posed)
        return markers.map_markers(head, self._mapped, ground)


def _overlay_image(result: DetectedFrame) -> Message | None:
    """None for a sensor that is no camera."""
    frame = result.posed.frame
    pixels = draw_overlay(frame.cloud.xyz, frame.cloud.rgb, result.found, frame.picture)
    if pixels is None:
        return None
    height, width, channels = pixels.shape
    layout = {"height": height, "width": width, "encoding": "rgb8", "step": width * channels}
    return {"header": header_of(frame), **layout, "data": pixels.ravel()}
