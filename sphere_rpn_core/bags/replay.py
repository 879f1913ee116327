"""Runs the pipeline over a bag, and writes what the node would have published."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ..mapping.snapshot import Snapshot
from ..messages.builders import Message
from ..messages.outputs import Outputs
from ..messages.topics import LIVE_ONLY, topic_types
from ..pipeline.pipeline import Pipeline
from ..report.summary import Summary
from ..util.time import SECOND
from .player import PlayedFrame, play
from .reader import TRANSFORMS, Bag
from .sources import Source
from .writer import BagWriter, writing_bag

MAP = "objects.json"
REPORT = "report.html"
_MAP_PERIOD = SECOND // 2


class _Recorder:
    """The `Sink` that is a bag."""

    def __init__(self, writer: BagWriter, pipeline: Pipeline, sensors: list[str]) -> None:
        self._writer = writer
        self._settings = pipeline.settings
        self._types = topic_types(len(sensors))
        self._time: int | None = None
        self.outputs = Outputs(self, pipeline.detector.classes, sensors, pipeline.navigator)

    def wants(self, topic: str) -> bool:
        return not topic.startswith(LIVE_ONLY)

    def send(self, topic: str, message: Message) -> None:
        self._writer.write(f"/sphere_rpn/{topic}", self._types[topic], self._time or 0, message)

    def record(self, played: PlayedFrame, snapshot: Snapshot | None) -> None:
        for topic, time, message in played.transforms:
            self._writer.write("/" + topic.rpartition("/")[2], TRANSFORMS, time, message)
        is_first = self._time is None
        self._time = played.time
        if is_first:
            self.outputs.labels(self._settings.min_score)
        self.outputs.navigation(played.posed)
        if played.result:
            self.outputs.detections(played.result, self._settings.bbox)
        if snapshot:
            self.outputs.object_map(played.posed.frame.stamp, snapshot)


def replay(bag: Bag, source: Source, pipeline: Pipeline, out: Path) -> Summary:
    """Whatever ends it, `out` is left with a whole bag, a map and a report of the frames so far."""
    summary = Summary(bag.path.resolve().name, pipeline.detector.classes, bag.notes)
    try:
        with writing_bag(out) as writer:
            _record_all(bag, source, pipeline, _Recorder(writer, pipeline, source.sensors), summary)
    finally:
        if summary.frames:
            summary.close(pipeline.map.snapshot())
            pipeline.map.save(out / MAP, in_any_frame=True)
            summary.write(out / REPORT)
    return summary


def _record_all(bag: Bag, source: Source, pipeline: Pipeline, recorder: _Recorder, summary: Summary) -> None:
    recording: Future[None] | None = None
    map_written = None
    with ThreadPoolExecutor(1) as background:
        for played in play(bag, source, pipeline):
            if played.result:
                summary.add(played.result, played.time)
            snapshot = None
            if map_written is None or abs(played.time - map_written) >= _MAP_PERIOD:
                map_written = played.time
                snapshot = pipeline.map.snapshot()
            if recording:
                recording.result()  # one frame behind at most, which bounds memory
            recording = background.submit(recorder.record, played, snapshot)
        if recording:
            recording.result()
            recorder.outputs.object_map(played.posed.frame.stamp, pipeline.map.snapshot())
