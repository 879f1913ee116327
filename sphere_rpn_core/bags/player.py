"""Feeds a bag to the pipeline as the node would, but with every frame."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..pipeline.intake import Arrival, Intake
from ..pipeline.pipeline import Pipeline, UnmappedFrame
from ..pipeline.settings import Settings
from ..sensors.frame import DetectedFrame, Frame, PosedFrame
from ..sensors.ground import GroundTracker
from ..sensors.pose_lookup import PoseLookup
from ..sensors.tf_buffer import TransformBuffer
from ..util.time import SECOND
from .frame_log import FrameLog
from .raw import Raw
from .reader import TRANSFORMS, Bag, decoded
from .sources import Source

_REFUSED = "refused"
_MAX_BEHIND = 4  # frames that wait for the map and the consumer, which bounds memory


class PlayedFrame(NamedTuple):
    posed: PosedFrame
    result: DetectedFrame | None  # None if `max_rate` left the frame out
    time: int  # when it was recorded
    transforms: list[Raw]  # those since the frame before


def transform_topics(bag: Bag) -> list[str]:
    """/tf and /tf_static, or a robot's own under its namespace if the bag has only those."""
    topics = [topic for topic in bag.of_kind(TRANSFORMS) if topic.rpartition("/")[2] in ("tf", "tf_static")]
    return [topic for topic in topics if "/" not in topic.lstrip("/")] or topics


def frame_count(bag: Bag, source: Source) -> int:
    return sum(bag.topics[topic].messages for topic in source.sensors)


def play(bag: Bag, source: Source, pipeline: Pipeline, consume: Callable[[PlayedFrame], None]) -> None:
    """Hands `consume` every frame in order. What became of the frames ends up in `bag.notes`.

    This thread only detects. A second reads and poses the next frame, and a third maps and consumes the earlier ones.
    """
    log = FrameLog(frame_count(bag, source))
    arrivals = _FrameReader(bag, source, pipeline.transforms, pipeline.poses, pipeline.settings, log).arrivals()

    def finish(frame: PlayedFrame, detected: list[UnmappedFrame]) -> None:
        consume(frame._replace(result=pipeline.integrate(detected[0])) if detected else frame)

    behind: deque[Future[None]] = deque()
    played = 0
    try:
        with (
            ThreadPoolExecutor(1) as reading,
            ThreadPoolExecutor(1) as finishing,
            tqdm(desc=bag.name, total=log.total, unit="frame", disable=None, leave=False) as bar,
        ):
            ahead = reading.submit(next, arrivals, None)
            while read := ahead.result():
                arrival, time, transforms = read
                # While up is in doubt, this frame's detections change the next one's pose, which must wait for them.
                is_in_doubt = bool(arrival.posed.hypotheses)
                if not is_in_doubt:
                    ahead = reading.submit(next, arrivals, None)
                detected = pipeline.detect([arrival.posed]) if arrival.is_due else []
                if is_in_doubt:
                    ahead = reading.submit(next, arrivals, None)
                behind.append(finishing.submit(finish, PlayedFrame(arrival.posed, None, time, transforms), detected))
                if len(behind) > _MAX_BEHIND:
                    behind.popleft().result()
                played += 1
                bar.update()
            for finished in behind:
                finished.result()
        missing = log.total - played - log.count(_REFUSED)
        log.add("skipped", "the recording lacks a message that is needed for them", missing)
    finally:
        bag.notes += log.notes()
    if not played:
        raise InputError(f"{bag.path} has no usable frame: {'; '.join(bag.notes) or 'its topics are empty'}")


def posed_frames(bag: Bag, source: Source, settings: Settings, at_most: int) -> Iterator[PosedFrame]:
    """Evenly spread through the recording, without detection."""
    log = FrameLog(frame_count(bag, source))
    transforms = TransformBuffer()
    reader = _FrameReader(bag, source, transforms, PoseLookup(transforms, GroundTracker()), settings, log)
    chosen = islice(reader.arrivals(), 0, None, log.total // at_most + 1)
    for arrival, _, _ in tqdm(chosen, bag.name, unit="frame", disable=None, leave=False):
        yield arrival.posed
    if log.count(_REFUSED):
        bag.notes += log.notes()


class _FrameReader:
    """Drives the intake with a bag's messages, on the recording's clock."""

    def __init__(
        self,
        bag: Bag,
        source: Source,
        transforms: TransformBuffer,
        poses: PoseLookup,
        settings: Settings,
        log: FrameLog,
    ) -> None:
        self._bag = bag
        self._source = source
        self._tf_buffer = transforms
        self._settings = settings
        self._intake = Intake(poses, self._refuse, newest_only=False)
        self._transforms: list[Raw] = []
        self._time = 0
        self._log = log

    def arrivals(self) -> Iterator[tuple[Arrival, int, list[Raw]]]:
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
                self._take_transforms(raw)
            else:
                frames = self._source.frames(raw, self._tf_buffer)
        except InputError as error:
            self._log.add(_REFUSED, str(error))
        for frame in frames:
            self._intake.add(frame, self._time / SECOND)

    def _take_transforms(self, raw: Raw) -> None:
        try:
            self._tf_buffer.read(decoded(raw), static=raw.topic.endswith("static"))
            self._transforms.append(raw)
        except InputError as error:
            if str(error) not in self._bag.notes:
                self._bag.notes.append(str(error))

    def _release(self, now: float) -> Iterator[tuple[Arrival, int, list[Raw]]]:
        for arrival in self._intake.release(now, self._settings):
            if arrival.is_due and not self._decodes(arrival.posed.frame):
                continue
            if not arrival.is_due:
                self._log.add("skipped", f"max_rate is {self._settings.max_rate:g} a second")
            elif arrival.posed.to_fixed is None:
                self._log.add("not mapped", arrival.posed.transform_problem or self._why_unconnected(arrival.posed))
            yield arrival, self._time, self._transforms
            self._transforms = []

    def _decodes(self, frame: Frame) -> bool:
        """Colors are decoded when they are first asked for, which would be on the detector's thread."""
        try:
            _ = frame.cloud.rgb, frame.picture
        except InputError as error:
            self._log.add(_REFUSED, str(error))
            return False
        return True

    def _why_unconnected(self, posed: PosedFrame) -> str:
        if not transform_topics(self._bag):
            return "the bag has no transforms on /tf; if another file has them, replay both together"
        settings = self._settings
        return (
            f"no transforms lead from {posed.frame.frame_id!r} to {settings.odom_frame!r} or {settings.map_frame!r}; "
            "--set odom_frame=NAME names another fixed frame"
        )

    def _refuse(self, _sensor: str, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        self._log.add(_REFUSED, str(error))
