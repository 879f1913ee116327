"""Feeds a bag to the pipeline as the node would, but with every frame."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..pipeline.intake import Arrival, Intake
from ..pipeline.pipeline import Pipeline
from ..sensors.frame import DetectedFrame, Frame, PosedFrame
from ..util.time import SECOND
from .reader import TRANSFORMS, Bag, decoded
from .sources import Source
from .storage import Raw

_CAUSES_NAMED = 5


class RecordedTransforms(NamedTuple):
    topic: str
    time: int
    message: Any


class PlayedFrame(NamedTuple):
    posed: PosedFrame
    result: DetectedFrame | None  # None if `max_rate` left the frame out
    time: int  # when it was recorded
    transforms: list[RecordedTransforms]  # those since the frame before


def transform_topics(bag: Bag) -> list[str]:
    """/tf and /tf_static, or a robot's own under its namespace if the bag has only those."""
    topics = [topic for topic in bag.of_kind(TRANSFORMS) if topic.rpartition("/")[2] in ("tf", "tf_static")]
    return [topic for topic in topics if "/" not in topic.lstrip("/")] or topics


def play(bag: Bag, source: Source, pipeline: Pipeline) -> Iterator[PlayedFrame]:
    """One frame is read and posed ahead, on another thread."""
    reader = _FrameReader(bag, source, pipeline)
    arrivals = reader.arrivals()
    total = sum(bag.topics[topic].messages for topic in source.sensors)
    played = 0
    with (
        ThreadPoolExecutor(1) as background,
        tqdm(desc=bag.path.name, total=total, unit="frame", disable=None, leave=False) as bar,
    ):
        ahead = background.submit(next, arrivals, None)
        while read := ahead.result():
            ahead = background.submit(next, arrivals, None)
            arrival, time, transforms = read
            result = pipeline.process([arrival.posed])[0] if arrival.is_due else None
            yield PlayedFrame(arrival.posed, result, time, transforms)
            played += 1
            bar.update()
    bag.notes += [f"{count} frame(s) refused: {cause}" for cause, count in reader.refused.most_common(_CAUSES_NAMED)]
    if not played:
        raise InputError(f"{bag.path} has no usable frame: {'; '.join(bag.notes) or 'its topics are empty'}")


class _FrameReader:
    """Drives the intake with a bag's messages, on the recording's clock."""

    def __init__(self, bag: Bag, source: Source, pipeline: Pipeline) -> None:
        self._bag = bag
        self._source = source
        self._pipeline = pipeline
        self._intake = Intake(pipeline.poses, self._refuse, newest_only=False)
        self._transforms: list[RecordedTransforms] = []
        self._time = 0
        self._noted_problem = False
        self.refused: Counter[str] = Counter()

    def arrivals(self) -> Iterator[tuple[Arrival, int, list[RecordedTransforms]]]:
        for raw in self._bag.messages([*self._source.topics, *transform_topics(self._bag)]):
            self._time = raw.time
            self._take(raw)
            yield from self._release(self._time / SECOND)
        self._take(None)
        yield from self._release(float("inf"))

    def _take(self, raw: Raw | None) -> None:
        frames: list[Frame] = []
        try:
            if raw and raw.kind == TRANSFORMS:
                message = decoded(raw)
                self._pipeline.transforms.read(message, static=raw.topic.endswith("static"))
                self._transforms.append(RecordedTransforms(raw.topic, raw.time, message))
            else:
                frames = self._source.frames(raw, self._pipeline.transforms)
        except InputError as error:
            self.refused[str(error)] += 1
        for frame in frames:
            self._intake.add(frame, self._time / SECOND)

    def _release(self, now: float) -> Iterator[tuple[Arrival, int, list[RecordedTransforms]]]:
        for arrival in self._intake.release(now, self._pipeline.settings):
            if arrival.posed.transform_problem and not self._noted_problem:
                self._noted_problem = True
                self._bag.notes.append(f"some frames were not mapped: {arrival.posed.transform_problem}")
            yield arrival, self._time, self._transforms
            self._transforms = []

    def _refuse(self, _sensor: str, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        self.refused[str(error)] += 1
