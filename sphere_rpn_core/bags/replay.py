"""Runs the pipeline over a bag, and writes what the node would have published."""

from collections.abc import Collection
from pathlib import Path

from ..errors import InputError
from ..mapping.storage import typed_path
from ..messages.builders import Message
from ..messages.outputs import Outputs
from ..messages.topics import LIVE_ONLY, topic_types
from ..pipeline.pipeline import Pipeline
from ..report.summary import Summary
from ..util.text import split_csv
from ..util.time import SECOND
from .player import PlayedFrame, frame_count, play
from .reader import CLOUD, Bag
from .sources import Source
from .writer import BagWriter, writing_bag

MAP = "objects.json"
REPORT = "report.html"
_NAMESPACE = "/sphere_rpn/"
_MAP_PERIOD = SECOND // 2


def chosen_topics(typed: str, source: Source) -> set[str]:
    """From names between commas. `default` is all but the clouds, which would be larger than the recording."""
    types = {topic: kind for topic, kind in topic_types(len(source.sensors)).items() if topic not in LIVE_ONLY}
    groups = {"all": set(types), "default": {topic for topic, kind in types.items() if kind != CLOUD}}
    groups |= {topic: {topic} for topic in types}
    names = [name.rpartition("/")[2] for name in split_csv(typed)] or [typed]
    if unknown := [name for name in names if name not in groups]:
        raise InputError(f"--write takes some of {', '.join(groups)}, not {unknown[0]!r}")
    return set().union(*(groups[name] for name in names))


class _Recorder:
    """The `Sink` that is a bag."""

    def __init__(self, writer: BagWriter, pipeline: Pipeline, sensors: list[str], topics: Collection[str]) -> None:
        self._writer = writer
        self._pipeline = pipeline
        self._types = topic_types(len(sensors))
        self._topics = topics
        self._time = 0  # when the latest frame was recorded
        self._stamp = 0
        self._map_written: int | None = None
        self._outputs = Outputs(self, pipeline.detector.classes, sensors, pipeline.navigator)

    def wants(self, topic: str) -> bool:
        return topic in self._topics

    def send(self, topic: str, message: Message) -> None:
        if self.wants(topic):
            self._writer.write(_NAMESPACE + topic, self._types[topic], self._time, message)

    def record(self, played: PlayedFrame) -> None:
        for raw in played.transforms:
            self._writer.copy("/" + raw.topic.rpartition("/")[2], raw)
        self._time = played.time
        self._stamp = played.posed.frame.stamp
        if self._map_written is None:
            self._outputs.labels(self._pipeline.settings.min_score)
        self._outputs.navigation(played.posed)
        if played.result:
            self._outputs.detections(played.result, self._pipeline.settings.bbox)
        if self._map_written is None or abs(played.time - self._map_written) >= _MAP_PERIOD:
            self.record_map()

    def record_map(self) -> None:
        self._map_written = self._time
        self._outputs.object_map(self._stamp, self._pipeline.map.snapshot())


def replay(bag: Bag, source: Source, pipeline: Pipeline, out: Path, topics: Collection[str]) -> Summary:
    """Whatever ends it, `out` is left with a whole bag, a map and a report of the frames so far."""
    summary = Summary(bag.name, frame_count(bag, source), pipeline.detector.classes, bag.notes)
    if pipeline.settings.map_file.strip() and (known := typed_path(pipeline.settings.map_file)).exists():
        pipeline.map.load(known)  # only the live node writes to it
    try:
        with writing_bag(out, compressed=True) as writer:
            recorder = _Recorder(writer, pipeline, source.sensors, topics)

            def consume(played: PlayedFrame) -> None:
                recorder.record(played)
                if played.result:
                    summary.add(played.result, played.time)

            play(bag, source, pipeline, consume)
            recorder.record_map()
    finally:
        if summary.frames:
            summary.close(pipeline.map.snapshot())
            summary.notes += pipeline.map.take_notices()
            pipeline.map.export(out / MAP)
            summary.write(out / REPORT)
    return summary
