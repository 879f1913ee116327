"""Feeds a bag to the pipeline as the node would, but with every frame."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..robot.pipeline import Pipeline
from ..robot.placement import Placed
from ..robot.transforms import SECOND
from ..robot.waiting import Waiting
from .reader import TRANSFORMS, Bag, decoded
from .sources import Source


class Arrival(NamedTuple):
    placed: Placed
    time: int  # when it was recorded
    transforms: list[tuple[str, int, Any]]  # topic, time and message of those since the frame before


def transform_topics(bag: Bag) -> list[str]:
    """/tf and /tf_static, or a robot's own under its namespace if the bag has only those."""
    topics = [topic for topic in bag.of_kind(TRANSFORMS) if topic.rpartition("/")[2] in ("tf", "tf_static")]
    return [topic for topic in topics if "/" not in topic.lstrip("/")] or topics


def arrivals(bag: Bag, source: Source, pipeline: Pipeline) -> Iterator[Arrival]:
    """One frame is read and placed ahead, on another thread."""
    pipeline.configure(replace(pipeline.settings, points=",".join(source.sensors)))
    refused: Counter[str] = Counter()
    total, count = sum(bag.topics[topic].messages for topic in source.sensors), 0
    frames = _placed(bag, source, pipeline, refused)
    with (
        ThreadPoolExecutor(1) as reader,
        tqdm(desc=bag.path.name, total=total, unit="frame", disable=None, leave=False) as bar,
    ):
        ahead = reader.submit(next, frames, None)
        while arrival := ahead.result():
            ahead, count = reader.submit(next, frames, None), count + 1
            yield arrival
            bar.update()
    bag.notes += [f"{times} frame(s) refused: {cause}" for cause, times in refused.most_common(5)]
    if not count:
        raise InputError(f"{bag.path} has no usable frame: {'; '.join(bag.notes) or 'its topics are empty'}")


def _placed(bag: Bag, source: Source, pipeline: Pipeline, refused: Counter[str]) -> Iterator[Arrival]:
    waiting, moves, time, troubled = Waiting(pipeline), list[tuple[str, int, Any]](), 0, False
    for raw in chain(bag.messages([*source.topics, *transform_topics(bag)]), [None]):
        time = raw.time if raw else time
        try:
            if raw and raw.kind == TRANSFORMS:
                moves.append((raw.topic, time, decoded(raw)))
                pipeline.transforms.read(moves[-1][2], raw.topic.endswith("static"))
            else:
                for frame in source.frames(raw):
                    waiting.add(frame, time / SECOND)
        except InputError as error:
            refused[str(error)] += 1
        for frame, _ in waiting.release(time / SECOND if raw else float("inf")):
            try:
                placed = pipeline.place(frame)
            except InputError as error:
                refused[str(error)] += 1
                continue
            if placed.trouble and not troubled:
                troubled = True
                bag.notes.append(f"some frames were not mapped: {placed.trouble}")
            yield Arrival(placed, time, moves)
            moves = []
