"""Evaluates a bag: by running the pipeline over it, or from what a live node's outputs in it say."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..bags.player import PlayedFrame, play, transform_topics
from ..bags.reader import CLOUD, TRANSFORMS, Bag, decoded
from ..bags.sources import Source
from ..classes import known_class
from ..cloud.cloud import Cloud
from ..cloud.pointcloud2 import from_message
from ..errors import InputError
from ..geometry.rigid import transform_points
from ..messages.builders import read_detection
from ..messages.topics import TYPES, is_sensor_topic
from ..pipeline.pipeline import Pipeline
from ..report.drawing import Drawing
from ..report.trail import Trail
from ..sensors.camera_topics import ImageTopics
from ..sensors.tf_buffer import NotConnectedError, TransformBuffer
from ..util.time import SECOND, nanoseconds
from .outcomes import OutcomeLog
from .places import PlaceScores
from .truth import Annotation, annotations_in_cloud, read_truth

_SAME_MOMENT = SECOND // 10
_RECENT_INPUTS = 30


class ObjectList(NamedTuple):
    """The objects of one frame, or of a map."""

    stamp: int
    frame_id: str
    objects: list[Annotation]
    cloud: Cloud | None = None


@dataclass
class BagScores:
    places: PlaceScores
    frames: int = 0
    dropped: int | None = None  # known only where a live node's input was recorded with its output
    delays: list[float] = field(default_factory=list)  # seconds
    objects: list[dict[str, Any]] = field(default_factory=list)  # each one's outcome
    plans: dict[str, Drawing] = field(default_factory=dict)  # by bag

    def absorb(self, other: "BagScores") -> None:
        self.places.absorb(other.places)
        self.frames += other.frames
        self.delays += other.delays
        self.objects += other.objects
        self.plans |= other.plans
        if other.dropped is not None:
            self.dropped = (self.dropped or 0) + other.dropped

    def figures(self) -> dict[str, Any]:
        figures = self.places.figures() | {"frames": self.frames}
        if self.delays:
            usual, worst = (1000 * np.percentile(self.delays, [50, 99])).round(1).tolist()
            figures |= {"delay_ms": usual, "delay_99_ms": worst, "dropped_frames": self.dropped}
        return figures | {"objects": self.objects}


class Evaluator:
    """Scores frames, and at the end the map, against one kind of ground truth."""

    def __init__(self, bag: Bag, truth: str | None, pipeline: Pipeline, reach: float) -> None:
        self.scores = BagScores(PlaceScores(reach))
        self.trail = Trail(pipeline.detector.classes)
        self._outcomes = OutcomeLog(reach)
        self._bag = bag
        self._pipeline = pipeline
        self._detector = pipeline.detector
        classes = pipeline.detector.object_classes
        self._listed: list[Annotation] = []
        self._timed: list[ObjectList] = []
        if truth and (Path(truth).is_file() or Path(truth).suffix.lower() in (".yaml", ".yml")):
            self._listed = read_truth(Path(truth), classes)
        elif truth:
            messages = bag.messages([bag.named(truth, TYPES["detections"])])
            self._timed = sorted((_object_list(decoded(raw), classes) for raw in messages), key=lambda seen: seen.stamp)

    def frame(self, seen: ObjectList) -> None:
        places = self.scores.places
        transforms = self._pipeline.transforms
        fixed_frames = (self._pipeline.settings.map_frame, self._pipeline.settings.odom_frame)
        fixed = next((name for name in fixed_frames if transforms.connects(name, seen.frame_id)), None)
        if self._listed:
            if fixed:
                places.follow_ids(self._listed, _in_frame(fixed, seen, transforms))
        else:
            truth = self._truth_at(seen)
            if truth is None:
                return
            places.add(truth, seen.objects)
            places.follow_ids(truth, seen.objects)
            if fixed:
                fixed_truth = _in_frame(fixed, seen._replace(objects=truth), transforms)
                self._outcomes.add(fixed_truth, _in_frame(fixed, seen, transforms), fixed)
            else:
                self._outcomes.add(truth, seen.objects, seen.frame_id)
        self.scores.frames += 1

    def _truth_at(self, seen: ObjectList) -> list[Annotation] | None:
        if not self._timed:
            if seen.cloud is None:
                return None
            return annotations_in_cloud(seen.cloud, self._detector.classes, self._detector.object_classes)
        at = bisect_left(self._timed, seen.stamp, key=lambda truth: truth.stamp)
        nearest = min(self._timed[max(at - 1, 0) : at + 1], key=lambda truth: abs(truth.stamp - seen.stamp))
        if abs(nearest.stamp - seen.stamp) > _SAME_MOMENT:
            return None
        return _in_frame(seen.frame_id, nearest, self._pipeline.transforms)

    def finish(self, mapped: ObjectList | None) -> BagScores:
        if self._listed:
            if mapped is None:
                raise InputError(
                    f"{self._bag.path} gives no object map to compare with: it needs transforms to map or odom"
                )
            self.scores.places.add(self._listed, mapped.objects)
            self._outcomes.add(self._listed, mapped.objects, mapped.frame_id)
        elif not self.scores.frames:
            raise InputError(f"no frame of {self._bag.path} has ground truth at its time; see --truth")
        name = str(self._bag.path)
        self.scores.objects = [{"bag": name} | entry for entry in self._outcomes.as_json(by_frame=not self._listed)]
        settings = self._pipeline.settings
        if all(entry["frame_id"] in (settings.map_frame, settings.odom_frame) for entry in self.scores.objects):
            self.scores.plans[name] = self.trail.drawing(name, [])
        return self.scores


def _object_list(message: Any, classes: Sequence[str]) -> ObjectList:
    objects = [
        Annotation(known_class(label, classes), center, name, score)
        for label, score, center, _, name in map(read_detection, message.detections)
    ]
    return ObjectList(nanoseconds(message.header.stamp), message.header.frame_id, objects)


def _in_frame(target: str, seen: ObjectList, transforms: TransformBuffer) -> list[Annotation]:
    try:
        matrix = transforms.lookup(target, seen.frame_id, seen.stamp, nearest=True)
    except NotConnectedError as error:
        raise InputError(f"the ground truth cannot be placed: {error}") from error
    return [each._replace(position=transform_points(matrix, each.position)) for each in seen.objects]


def score_replayed(bag: Bag, source: Source, pipeline: Pipeline, evaluator: Evaluator) -> BagScores:
    def score(played: PlayedFrame) -> None:
        if result := played.result:
            frame = played.posed.frame
            evaluator.trail.add(result)
            named = zip(result.found.objects, result.ids, strict=True)
            objects = [Annotation(o.label, o.center, name, o.score) for o, name in named]
            evaluator.frame(ObjectList(frame.stamp, frame.frame_id, objects, frame.cloud))

    play(bag, source, pipeline, score)
    snapshot = pipeline.map.snapshot()
    mapped = [Annotation(track.label, track.box.center, str(track.id), track.score) for track in snapshot.objects]
    return evaluator.finish(ObjectList(0, snapshot.frame, mapped) if snapshot.frame else None)


def recorded_detections(bag: Bag) -> str | None:
    """The topic of a live node's detections, if the bag has one."""
    return next((topic for topic in bag.of_kind(TYPES["detections"]) if topic.endswith("sphere_rpn/detections")), None)


class _Input(NamedTuple):
    stamp: int
    recorded: int
    cloud: Any  # its message, unless it is a depth image


def _recorded_inputs(bag: Bag) -> list[str]:
    """The cloud topics, or else each camera's depth topic."""
    clouds = [name for name in bag.of_kind(CLOUD) if is_sensor_topic(name)]
    cameras = ImageTopics({name: topic.kind for name, topic in bag.topics.items()}).cameras()
    return clouds or [depths[0] for depths in cameras]


def score_recorded(bag: Bag, topic: str, pipeline: Pipeline, evaluator: Evaluator) -> BagScores:
    inputs = _recorded_inputs(bag)
    objects = topic.removesuffix("detections") + "objects"
    recent: deque[_Input] = deque(maxlen=_RECENT_INPUTS)
    classes = pipeline.detector.object_classes
    scores = evaluator.scores
    mapped = None
    for raw in bag.messages([topic, objects, *inputs, *transform_topics(bag)]):
        message = decoded(raw)
        if raw.kind == TRANSFORMS:
            pipeline.transforms.read(message, raw.topic.endswith("static"))
        elif raw.topic in inputs:
            recent.append(_Input(nanoseconds(message.header.stamp), raw.time, message if raw.kind == CLOUD else None))
        elif raw.topic == objects:
            mapped = _object_list(message, classes)
        else:
            seen = _object_list(message, classes)
            _, sent, cloud = next((each for each in recent if each.stamp == seen.stamp), (0, seen.stamp, None))
            scores.delays.append((raw.time - sent) / SECOND)
            evaluator.frame(seen._replace(cloud=cloud and from_message(cloud)))
    if inputs:
        scores.dropped = max(0, sum(bag.topics[name].messages for name in inputs) - bag.topics[topic].messages)
    return evaluator.finish(mapped)
