"""What a replay keeps for its report, in bounded memory."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..geometry.rigid import transform_points
from ..mapping.snapshot import Snapshot
from ..sensors.frame import DetectedFrame
from ..util.arrays import Array
from ..util.time import SECOND
from .drawing import Drawing, DrawnObject, labeled_points
from .page import Page

_CURVE_POINTS, _SCENES = 1000, 60


class Summary:
    def __init__(self, title: str, classes: Sequence[str], notes: list[str]) -> None:
        self._title, self._classes, self.notes = title, classes, notes
        self.frames, self._detecting, self._started, self._seconds = 0, 0.0, 0.0, 0.0
        self._curve: list[tuple[int, float, Counter[str]]] = []
        self._points: list[tuple[Array, Array]] = []  # in the fixed frame
        self._every = {"curve": 1, "points": 1}  # both lists thin themselves as a bag goes on
        self._richest: DetectedFrame | None = None
        self._in_map = False
        self.drawing = Drawing(title, np.empty((0, 3)), np.empty((0, 3), np.uint8), [])

    def add(self, result: DetectedFrame, recorded: int) -> None:
        found, posed, seconds = result.found, result.posed, result.seconds
        self._started = self._started or time.perf_counter() - seconds
        if self.frames % self._every["curve"] == 0:
            self._curve.append((recorded, seconds, Counter(detected.label for detected in found.objects)))
        if posed.to_fixed is not None and self.frames % self._every["points"] == 0:
            if posed.odom_to_map is not None and not self._in_map:
                self._points = [(transform_points(posed.odom_to_map, xyz), rgb) for xyz, rgb in self._points]
                self._in_map = True
            rows = slice(0, None, len(found.semantic) // 6000 | 1)
            self._points.append(
                labeled_points(posed.frame.cloud.xyz[rows], found.semantic[rows], posed.to_fixed, self._classes)
            )
        for name, kept, limit in (("curve", self._curve, _CURVE_POINTS), ("points", self._points, _SCENES)):
            if len(kept) > limit:
                del kept[1::2]
                self._every[name] *= 2
        if self._richest is None or _belief(result) > _belief(self._richest):
            self._richest = result
        self.frames, self._detecting = self.frames + 1, self._detecting + seconds

    def close(self, snapshot: Snapshot) -> None:
        self._seconds = time.perf_counter() - self._started
        if self._points:
            objects = [DrawnObject(t.label, t.score, t.box.center, t.box, str(t.id)) for t in snapshot.objects]
            xyz, rgb = zip(*self._points, strict=True)
            self.drawing = Drawing.of(
                f"The object map, in {snapshot.frame}", np.concatenate(xyz), np.concatenate(rgb), objects
            )
        elif self._richest is not None:
            title = "The frame with most objects; an object map needs transforms to odom or map"
            self.drawing = Drawing.of_detections(
                title, self._richest.posed.frame.cloud.xyz, self._richest.found, self._classes
            )

    def timing(self) -> str:
        return f"{self.frames} frames in {self._seconds:.1f} s, {self._detecting / self._seconds:.0%} of it detecting"

    def write(self, path: Path) -> None:
        page = Page(self._title)
        page.table("Replay", [[self.timing()], [self.drawing.title], *([note] for note in self.notes)])
        page.drawing(self.drawing)
        recorded, seconds, counts = zip(*self._curve, strict=True)
        times, labels = [(each - recorded[0]) / SECOND for each in recorded], sorted(set().union(*counts))
        by_class = {label: (times, [count[label] for count in counts]) for label in labels}
        page.curves("Objects in each frame", by_class, "seconds", "objects")
        page.curves("Timing", {"detecting": (times, [1000 * each for each in seconds])}, "seconds", "ms a frame")
        page.write(path)


def _belief(result: DetectedFrame) -> float:
    return sum(detected.score for detected in result.found.objects)
