"""What a replay keeps for its report, in bounded memory."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..mapping.snapshot import Snapshot
from ..sensors.frame import DetectedFrame
from ..util.time import SECOND
from .best_views import BestViews
from .drawing import Drawing, DrawnObject
from .page import Page
from .trail import EvenSample, Trail

_CURVE_POINTS = 1000


class _Moment(NamedTuple):
    recorded: int
    seconds: float  # spent detecting
    objects: Counter[str]


class Summary:
    drawing: Drawing  # once it is closed

    def __init__(self, title: str, total_frames: int, classes: Sequence[str], notes: list[str]) -> None:
        self.notes = notes
        self.frames = 0
        self._title = title
        self._total_frames = total_frames
        self._classes = classes
        self._started = time.perf_counter()
        self._seconds = 0.0
        self._detecting = 0.0
        self._moments = EvenSample[_Moment](_CURVE_POINTS)
        self._trail = Trail(classes)
        self._best_views = BestViews()
        self._richest: DetectedFrame | None = None
        self._coordinates = ""

    def add(self, result: DetectedFrame, recorded: int) -> None:
        labels = Counter(detected.label for detected in result.found.objects)
        self._moments.offer(lambda: _Moment(recorded, result.seconds, labels))
        self._trail.add(result)
        self._best_views.add(result, recorded)
        if self._richest is None or _belief(result) > _belief(self._richest):
            self._richest = result
        self._detecting += result.seconds
        self.frames += 1

    def close(self, snapshot: Snapshot) -> None:
        self._seconds = time.perf_counter() - self._started
        if self._trail:
            objects = [
                DrawnObject(mapped.label, mapped.score, mapped.box.center, mapped.box, str(mapped.id))
                for mapped in snapshot.objects
            ]
            self.drawing = self._trail.drawing(f"The object map, in {snapshot.frame}", objects)
            self._coordinates = f"the frame {snapshot.frame}"
        elif self._richest is not None:
            frame = self._richest.posed.frame
            title = "The frame with most objects; an object map needs transforms to odom or map"
            self.drawing = Drawing.of_detections(title, frame.cloud.xyz, self._richest.found, self._classes)
            self._coordinates = f"the cloud's frame, {frame.frame_id}"

    def timing(self) -> str:
        return f"{self.frames} frames in {self._seconds:.1f} s, {self._detecting / self._seconds:.0%} of it detecting"

    def write(self, path: Path) -> None:
        page = Page(f"Replay of {self._title}")
        page.bullets([f"The detector ran on {self.frames} of {self._total_frames} frames.", *self.notes])
        page.heading(self.drawing.title)
        page.drawing(self.drawing, self._coordinates)
        moments = self._moments.items
        if self._trail:
            self._add_best_views(page, moments[0].recorded)
        times = [(moment.recorded - moments[0].recorded) / SECOND for moment in moments]
        labels = sorted({label for moment in moments for label in moment.objects})
        by_class = {label: (times, [moment.objects[label] for moment in moments]) for label in labels}
        page.curves("Objects in each frame", by_class, "seconds", "objects")
        milliseconds = [1000 * moment.seconds for moment in moments]
        page.curves(f"Timing: {self.timing()}", {"detecting": (times, milliseconds)}, "seconds", "ms a frame")
        page.write(path)

    def _add_best_views(self, page: Page, start: int) -> None:
        pictures = [
            (f"{drawn.name}, at {(view.time - start) / SECOND:.1f} s", view.url)
            for drawn in self.drawing.objects
            if (view := self._best_views.of(drawn.id, drawn.label))
        ]
        if pictures:
            page.heading("Where each object was best seen")
            page.pictures(pictures)


def _belief(result: DetectedFrame) -> float:
    return sum(detected.score for detected in result.found.objects)
