"""Runs the pipeline over a bag, and writes what the node would have published."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ..report.summary import Summary
from ..robot.map_file import save_map
from ..robot.messages import Message
from ..robot.outputs import Outputs, topic_types
from ..robot.pipeline import Pipeline, Result, Snapshot
from ..robot.transforms import SECOND
from .player import Arrival, arrivals
from .reader import TRANSFORMS, Bag
from .sources import Source
from .writer import BagWriter, writing_bag

MAP, REPORT = "objects.json", "report.html"
_MAP_EVERY = SECOND // 2


class _Recorder:
    """The `Sink` that is a bag."""

    def __init__(self, writer: BagWriter, pipeline: Pipeline, sensors: int) -> None:
        self._writer, self._types, self.outputs = writer, topic_types(sensors), Outputs(pipeline, self)
        self.time = 0

    def wants(self, topic: str) -> bool:
        return True

    def send(self, topic: str, message: Message) -> None:
        self._writer.write(f"/sphere_rpn/{topic}", self._types[topic], self.time, message)

    def record(self, arrival: Arrival, result: Result | None, snapshot: Snapshot | None) -> None:
        for topic, when, message in arrival.transforms:
            self._writer.write("/" + topic.rpartition("/")[2], TRANSFORMS, when, message)
        first, self.time = not self.time, arrival.time
        if first:
            self.outputs.labels()
        self.outputs.navigation(arrival.placed)
        if result:
            self.outputs.result(result)
        if snapshot:
            self.outputs.object_map(arrival.placed.frame.stamp, snapshot)


def replay(bag: Bag, source: Source, pipeline: Pipeline, out: Path) -> Summary:
    """Whatever ends it, `out` is left with a whole bag, a map and a report of the frames so far."""
    summary, mapped, arrival = Summary(bag.path.resolve().name, pipeline.detector.classes, bag.notes), None, None
    try:
        with writing_bag(out) as writer, ThreadPoolExecutor(1) as background:
            recorder, recording = _Recorder(writer, pipeline, len(source.sensors)), None
            for arrival in arrivals(bag, source, pipeline):
                result = pipeline.process([arrival.placed])[0] if pipeline.is_due(arrival.placed.frame) else None
                if result:
                    summary.add(result, arrival.time)
                due = mapped is None or abs(arrival.time - mapped) >= _MAP_EVERY
                mapped = arrival.time if due else mapped
                _finish(recording)  # one frame behind at most, which bounds memory
                recording = background.submit(recorder.record, arrival, result, pipeline.snapshot() if due else None)
            _finish(recording)
            if arrival:
                recorder.outputs.object_map(arrival.placed.frame.stamp, pipeline.snapshot())
    finally:
        if summary.frames:
            summary.close(pipeline.snapshot())
            save_map(out / MAP, pipeline.map)
            summary.write(out / REPORT)
    return summary


def _finish(work: Future[None] | None) -> None:
    if work:
        work.result()
