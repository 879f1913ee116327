"""Which message goes to which topic, and when. A message that nobody wants is never built."""

from collections.abc import Callable
from typing import Protocol

from . import markers, messages
from .messages import Message
from .obstacles import surroundings
from .pipeline import Pipeline, Result, Snapshot
from .placement import Placed
from .settings import listed
from .transforms import SECOND

_SHOWN_FOR = 3 * SECOND


class Sink(Protocol):
    def wants(self, topic: str) -> bool: ...

    def send(self, topic: str, message: Message) -> None: ...


def topic_types(sensors: int) -> dict[str, str]:
    """With several sensors, each also gets navigation topics of its own: Nav2 keeps one cloud for each source."""
    numbers = range(1, sensors + 1) if sensors > 1 else ()
    return messages.TYPES | {f"{name}_{n}": messages.TYPES[name] for name in ("obstacles", "clearing") for n in numbers}


class Outputs:
    def __init__(self, pipeline: Pipeline, sink: Sink) -> None:
        self._pipeline, self._sink = pipeline, sink
        self._newest: dict[str, Result] = {}

    def _offer(self, topic: str, build: Callable[[], Message]) -> None:
        if self._sink.wants(topic):
            self._sink.send(topic, build())

    def labels(self) -> None:
        self._sink.send(
            "label_info", messages.label_info(self._pipeline.detector.classes, self._pipeline.settings.min_score)
        )

    def navigation(self, placed: Placed) -> None:
        sensors = listed(self._pipeline.settings.points)
        suffixes = ["", f"_{sensors.index(placed.frame.sensor) + 1}"] if len(sensors) > 1 else [""]
        topics = [(name, name + suffix) for name in ("obstacles", "clearing") for suffix in suffixes]
        wanted = [(name, topic) for name, topic in topics if self._sink.wants(topic)]
        if wanted and (around := surroundings(placed, self._pipeline.settings)):
            for name, topic in wanted:
                self._sink.send(topic, messages.points(placed.frame, getattr(around, name)))

    def result(self, result: Result) -> None:
        frame = result.placed.frame
        self._offer("detections", lambda: messages.detections(result, self._pipeline.settings.bbox))
        self._offer("spheres", lambda: messages.spheres(result))
        recent = [old for old in self._newest.values() if abs(frame.stamp - old.placed.frame.stamp) < _SHOWN_FOR]
        self._newest = {each.placed.frame.sensor: each for each in (*recent, result)}
        self._offer("markers", lambda: markers.frame_markers(list(self._newest.values())))
        self._offer("labeled_points", lambda: messages.labeled_points(result, self._pipeline.detector.classes))

    def object_map(self, stamp: int, snapshot: Snapshot) -> None:
        if snapshot.frame:
            head, tracks = messages.header(stamp, snapshot.frame), snapshot.tracks
            self._sink.send("objects", messages.objects(head, tracks))
            self._offer("object_markers", lambda: markers.map_markers(head, tracks))
            self._offer("keepout", lambda: messages.occupancy_grid(head, self._pipeline.keepout(snapshot)))
