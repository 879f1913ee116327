"""A detector that returns the simulator's labels, for testing what comes after detection without any weights."""

from collections.abc import Sequence

import numpy as np

from ..classes import CLASSES, OBJECT_CLASSES, default_traits
from ..cloud.checks import valid_points
from ..cloud.gravity import GravityFrame, find_gravity_frame
from ..data.sample import Sample
from ..detector import Detector, Request
from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..results import DetectedObject, Detections
from ..util.arrays import Array

_MIN_SHARE = 0.003  # of a frame's points; an object that shows less is not detected
_SCORE = 0.9


class TruthDetector(Detector):
    """Answers each request with the labels of the sample that it was last shown. Boxes hold the seen parts."""

    def __init__(self) -> None:
        self.classes = CLASSES
        self.object_classes = OBJECT_CLASSES
        self.traits = {label: default_traits(label) for label in OBJECT_CLASSES}
        self.min_score = 0.0
        self._sample: Sample | None = None

    def show(self, sample: Sample) -> None:
        self._sample = sample

    def detect_batch(self, requests: Sequence[Request], min_score: float | None = None) -> list[Detections]:
        return [self._detections(request) for request in requests]

    def _detections(self, request: Request) -> Detections:
        sample = self._sample
        assert sample is not None, "`show` a sample first"
        xyz = np.asarray(request.xyz)
        gravity_frame = request.gravity_frame or find_gravity_frame(xyz, request.up, request.floor)
        valid = np.flatnonzero(valid_points(sample.xyz))
        instance = np.full(len(xyz), -1, np.int32)
        semantic = np.full(len(xyz), -1, np.int32)
        semantic[valid] = sample.label[valid]

        numbers = sample.instance[valid]
        objects: list[DetectedObject] = []
        for number in np.flatnonzero(np.bincount(numbers.clip(0)) >= _MIN_SHARE * len(sample)):
            if number > 0:
                rows = valid[numbers == number]
                instance[rows] = len(objects)
                objects.append(_detected(CLASSES[sample.label[rows[0]]], xyz[rows], gravity_frame))
        return Detections(objects, instance, semantic, gravity_frame)


def _detected(label: str, points: Array, gravity_frame: GravityFrame) -> DetectedObject:
    box = Box.around(transform_points(gravity_frame.matrix, points)).transformed(gravity_frame.inverse)
    radius = float(np.linalg.norm(box.size)) / 2
    return DetectedObject(label=label, score=_SCORE, center=box.center, radius=radius, box=box, points=len(points))
