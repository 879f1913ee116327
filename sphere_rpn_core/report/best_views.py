"""For each object of the map, the picture in which it was best seen."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ..overlay.draw import draw_overlay
from ..sensors.frame import DetectedFrame
from .figures import data_url

_MAX_HELD_FRAMES = 6  # a view improves frame by frame, so drawing waits until that has ended
_MAX_PICTURES = 2000
_SIZE = (480, 480)  # pixels, at most
# An object's points times the square of its range are the surface that shows. Less than the square favors near views.
_RANGE_POWER = 1.5
_GAIN = 1.1  # by which a view must be better, to replace one that is drawn already


class BestView(NamedTuple):
    url: str
    time: int  # when its frame was recorded


class _Candidate(NamedTuple):
    result: DetectedFrame
    row: int  # of the result's objects
    time: int


class BestViews:
    def __init__(self) -> None:
        self._merits: dict[str, float] = {}  # all three by the object's id
        self._candidates: dict[str, _Candidate] = {}
        self._views: dict[str, BestView] = {}

    def add(self, result: DetectedFrame, time: int) -> None:
        origin = result.posed.sensor_origin
        for index, (detected, name) in enumerate(zip(result.found.objects, result.ids, strict=True)):
            merit = detected.score * detected.points * float(np.linalg.norm(detected.center - origin)) ** _RANGE_POWER
            if name and merit > self._merits.get(name, 0):
                self._merits[name] = merit
                self._candidates[name] = _Candidate(result, index, time)
        while len({id(candidate.result) for candidate in self._candidates.values()}) > _MAX_HELD_FRAMES:
            self._draw(min(self._candidates, key=lambda name: self._candidates[name].time))

    def of(self, name: str) -> BestView | None:
        """None if no camera saw the object."""
        if name in self._candidates:
            self._draw(name)
        return self._views.get(name)

    def _draw(self, name: str) -> None:
        result, index, time = self._candidates.pop(name)
        self._merits[name] *= _GAIN
        if len(self._views) >= _MAX_PICTURES and name not in self._views:
            return
        frame = result.posed.frame
        pixels = draw_overlay(frame.cloud.xyz, frame.cloud.rgb, result.found.keeping([index]), frame.picture)
        if pixels is not None:
            image = Image.fromarray(pixels)
            image.thumbnail(_SIZE)
            self._views[name] = BestView(data_url(image, "jpeg"), time)
