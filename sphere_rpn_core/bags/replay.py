"""Runs the pipeline over a bag, and writes what the node would have published."""

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from ..errors import InputError
from ..mapping.snapshot import Snapshot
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
        self._settings = pipeline.settings
        self._types = topic_types(len(sensors))
        self._topics = topics
        self._time: int | None = None
        self.outputs = Outputs(self, pipeline.detector.classes, sensors, pipeline.navigator)

    def wants(self, topic: str) -> bool:
        return topic in self._topics

    def send(self, topic: str, message: Message) -> None:
        if self.wants(topic):
            self._writer.write(_NAMESPACE + topic, self._types[topic], self._time or 0, message)

    def record(self, played: PlayedFrame, snapshot: Snapshot | None) -> None:
        for raw in played.transforms:
            self._writer.copy("/" + raw.topic.rpartition("/")[2], raw)
        is_first = self._time is None
        self._time = played.time
        if is_first:
            self.outputs.labels(self._settings.min_score)
        self.outputs.navigation(played.posed)
        if played.result:
            self.outputs.detections(played.result, self._settings.bbox)
        if snapshot:
            self.outputs.object_map(played.posed.frame.stamp, snapshot)


def replay(bag: Bag, source: Source, pipeline: Pipeline, out: Path, topics: Collection[str]) -> Summary:
    """Whatever ends it, `out` is left with a whole bag, a map and a report of the frames so far."""
    summary = Summary(bag.name, frame_count(bag, source), pipeline.detector.classes, bag.notes)
    if pipeline.settings.map_file.strip() and (known := typed_path(pipeline.settings.map_file)).exists():
        pipeline.map.load(known)  # only the live node writes to it
    try:
        with writing_bag(out, compressed=True) as writer:
            _record_all(bag, source, pipeline, _Recorder(writer, pipeline, source.sensors, topics), summary)
    finally:
        if summary.frames:
            summary.close(pipeline.map.snapshot())
            summary.notes += pipeline.map.take_notices()
            pipeline.map.export(out / MAP)
            summary.write(out / REPORT)
    return summary


def _record_all(bag: Bag, source: Source, pipeline: Pipeline, recorder: _Recorder, summary: Summary) -> None:
    def record(played: PlayedFrame, snapshot: Snapshot | None) -> None:
        recorder.record(played, snapshot)
        if played.result:
            summary.add(played.result, played.time)

    recording: Future[None] | None = None
    map_written = None
    with ThreadPoolExecutor(1) as background, closing(play(bag, source, pipeline)) as frames:
        for played in frames:
            snapshot = None
            if map_written is None or abs(played.time - map_written) >= _MAP_PERIOD:
                map_written = played.time
                snapshot = pipeline.map.snapshot()
            if recording:
                recording.result()  # one frame behind at most, which bounds memory
            recording = background.submit(record, played, snapshot)
        if recording:
            recording.result()
            recorder.outputs.object_map(played.posed.frame.stamp, pipeline.map.snapshot())
