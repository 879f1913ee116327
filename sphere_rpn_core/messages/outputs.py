"""Which message goes to which topic, and when. A message that nobody wants is never built."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ..mapping.snapshot import MappedObject, Snapshot
from ..navigation.keepout import Keepout
from ..navigation.navigator import Navigator
from ..sensors.frame import DetectedFrame, PosedFrame
from ..sensors.rate_limit import RateLimit
from . import builders, map_objects
from .builders import Message
from .display import Display
from .topics import PER_SENSOR

_REPEATED_OBJECTS = 200  # a larger map is sent only when it has changed
_RECORD_RATE = 3.0  # frames a second from which free space is recorded while nobody wants `obstacles`


class Sink(Protocol):
    """The node's publishers, or a bag."""

    def wants(self, topic: str) -> bool: ...

    def send(self, topic: str, message: Message) -> None: ...


class Outputs:
    def __init__(self, sink: Sink, classes: Sequence[str], sensors: Sequence[str], navigator: Navigator) -> None:
        self._sink = sink
        self._classes = classes
        self._sensors = sensors
        self._navigator = navigator
        self._display = Display()
        self._unwanted_frames = RateLimit()
        self._sent_objects: list[MappedObject] = []
        self._sent_mask: Keepout | None = None

    def labels(self, min_score: float) -> None:
        self._sink.send("label_info", builders.label_info(self._classes, min_score))

    def navigation(self, posed: PosedFrame) -> None:
        wanted = [(name, topic) for name in PER_SENSOR for topic in self._wanted_of_sensor(name, posed)]
        if not wanted and (posed.to_odom is None or not self._unwanted_frames.admits(posed.frame.stamp, _RECORD_RATE)):
            return
        if surroundings := self._navigator.surroundings(posed):
            for name, topic in wanted:
                self._sink.send(topic, builders.points(posed.frame, getattr(surroundings, name)))

    def detections(self, result: DetectedFrame, bbox: str) -> None:
        self._offer("detections", lambda: builders.detections(result, bbox))
        self._offer("spheres", lambda: builders.spheres(result))
        if result.fixed_frame:
            self._offer("moving_objects", lambda: map_objects.moving_objects(result))
        display = self._display
        display.add_frame(result)
        if result is display.followed:
            self._offer("view_frames", lambda: display.view_frames(result))  # before what RViz places with them
        self._offer("markers", display.frame_markers)
        self._offer("labeled_points", lambda: builders.labeled_points(result, self._classes))
        for topic, image in display.overlays(result, self._wanted_of_sensor("overlay", result.posed)).items():
            self._sink.send(topic, image)

    def object_map(self, stamp: int, snapshot: Snapshot) -> None:
        self._display.set_map(snapshot)
        if not snapshot.frame:
            return
        header = builders.header(stamp, snapshot.frame)
        if snapshot.objects is not self._sent_objects or len(snapshot.objects) <= _REPEATED_OBJECTS:
            self._sink.send("objects", map_objects.objects(header, snapshot.objects))
            self._sent_objects = snapshot.objects
        self._offer("object_markers", lambda: self._display.map_markers(header))
        if self._sink.wants("keepout") and (mask := self._navigator.keepout(snapshot)) is not self._sent_mask:
            self._sink.send("keepout", builders.occupancy_grid(header, mask))  # latched, for later subscribers
            self._sent_mask = mask

    def _wanted_of_sensor(self, name: str, posed: PosedFrame) -> list[str]:
        """Of a topic and, with several sensors, its numbered twin for this frame's sensor."""
        topics = [name]
        if len(self._sensors) > 1:
            topics.append(f"{name}_{self._sensors.index(posed.frame.sensor) + 1}")
        return [topic for topic in topics if self._sink.wants(topic)]

    def _offer(self, topic: str, build: Callable[[], Message]) -> None:
        if self._sink.wants(topic):
            self._sink.send(topic, build())
