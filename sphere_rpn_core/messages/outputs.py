"""Which message goes to which topic, and when. A message that nobody wants is never built."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ..mapping.snapshot import Snapshot
from ..navigation.navigator import Navigator
from ..sensors.frame import DetectedFrame, PosedFrame
from ..util.time import SECOND
from . import builders, markers
from .builders import Message
from .topics import PER_SENSOR

_SHOWN_FOR = 3 * SECOND  # after which a silent sensor's markers are left out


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
        self._newest: dict[str, DetectedFrame] = {}  # by sensor

    def labels(self, min_score: float) -> None:
        self._sink.send("label_info", builders.label_info(self._classes, min_score))

    def navigation(self, posed: PosedFrame) -> None:
        suffixes = [""]
        if len(self._sensors) > 1:
            suffixes.append(f"_{self._sensors.index(posed.frame.sensor) + 1}")
        wanted = [(name, name + end) for name in PER_SENSOR for end in suffixes if self._sink.wants(name + end)]
        if wanted and (surroundings := self._navigator.surroundings(posed)):
            for name, topic in wanted:
                self._sink.send(topic, builders.points(posed.frame, getattr(surroundings, name)))

    def detections(self, result: DetectedFrame, bbox: str) -> None:
        stamp = result.posed.frame.stamp
        recent = [old for old in self._newest.values() if abs(stamp - old.posed.frame.stamp) < _SHOWN_FOR]
        self._newest = {shown.posed.frame.sensor: shown for shown in (*recent, result)}
        self._offer("detections", lambda: builders.detections(result, bbox))
        self._offer("spheres", lambda: builders.spheres(result))
        self._offer("markers", lambda: markers.frame_markers(list(self._newest.values())))
        self._offer("labeled_points", lambda: builders.labeled_points(result, self._classes))

    def object_map(self, stamp: int, snapshot: Snapshot) -> None:
        if not snapshot.frame:
            return
        header = builders.header(stamp, snapshot.frame)
        self._sink.send("objects", builders.objects(header, snapshot.objects))
        self._offer("object_markers", lambda: markers.map_markers(header, snapshot.objects))
        self._offer("keepout", lambda: builders.occupancy_grid(header, self._navigator.keepout(snapshot)))

    def _offer(self, topic: str, build: Callable[[], Message]) -> None:
        if self._sink.wants(topic):
            self._sink.send(topic, build())
