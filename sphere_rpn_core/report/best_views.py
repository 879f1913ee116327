"""For each object of the map, the picture in which it was best seen."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ..overlay.draw import draw_overlay
from ..results import DetectedObject
from ..sensors.frame import DetectedFrame
from ..vision.picture import Picture, picture_of
from .figures import data_url

_MAX_HELD_FRAMES = 6  # a view improves frame by frame, so drawing waits until that has ended
_MAX_PICTURES = 2000
_SIZE = (480, 480)  # pixels, at most
# An object's points times the square of its range are the surface that shows. Less than the square favors near views.
_RANGE_POWER = 1.5
_CENTER_POWER = 4  # of the cosine to the middle of the view, since an object at its edge is cut off
_SURROUNDINGS = 1.4  # the side of a picture, in sides of its object
_MAX_ZOOM = 2
_GAIN = 1.1  # by which a view must be better, to replace one that is drawn already


_Key = tuple[str, str]  # an object's id, and the class that it was seen as


class BestView(NamedTuple):
    url: str
    time: int  # when its frame was recorded


class _Candidate(NamedTuple):
    result: DetectedFrame
    row: int  # of the result's objects
    time: int


class BestViews:
    def __init__(self) -> None:
        self._merits: dict[_Key, float] = {}
        self._candidates: dict[_Key, _Candidate] = {}
        self._views: dict[_Key, BestView] = {}

    def add(self, result: DetectedFrame, time: int) -> None:
        for row, (detected, name) in enumerate(zip(result.found.objects, result.ids, strict=True)):
            key = name, detected.label
            if name and (merit := _merit(result, detected)) > self._merits.get(key, -1):
                self._merits[key] = merit
                self._candidates[key] = _Candidate(result, row, time)
        while len({id(candidate.result) for candidate in self._candidates.values()}) > _MAX_HELD_FRAMES:
            self._draw(min(self._candidates, key=lambda key: self._candidates[key].time))

    def of(self, name: str, label: str) -> BestView | None:
        """None if no camera saw the object."""
        if (name, label) in self._candidates:
            self._draw((name, label))
        return self._views.get((name, label))

    def _draw(self, key: _Key) -> None:
        result, row, time = self._candidates.pop(key)
        self._merits[key] *= _GAIN
        if len(self._views) >= _MAX_PICTURES and key not in self._views:
            return
        frame = result.posed.frame
        picture = frame.picture or picture_of(frame.cloud.xyz, frame.cloud.rgb, result.found.gravity_frame)
        pixels = draw_overlay(frame.cloud.xyz, frame.cloud.rgb, result.found.keeping([row]), picture)
        if pixels is None:
            return
        image = Image.fromarray(pixels)
        if picture is not None:
            image = _zoomed_in(image, picture.upright(result.found.up), result.found.objects[row])
        image.thumbnail(_SIZE)
        self._views[key] = BestView(data_url(image, "jpeg"), time)


def _merit(result: DetectedFrame, detected: DetectedObject) -> float:
    origin = result.posed.sensor_origin
    gravity_frame = result.found.gravity_frame
    x, y = gravity_frame.rotation[:2] @ np.column_stack([detected.center - origin, gravity_frame.origin - origin])
    bearing, middle = np.arctan2(y, x)
    centered = max(np.cos(bearing - middle), 0) ** _CENTER_POWER
    surface = detected.points * np.linalg.norm(detected.center - origin) ** _RANGE_POWER
    return float(detected.score * centered * surface)


def _zoomed_in(image: Image.Image, picture: Picture, detected: DetectedObject) -> Image.Image:
    """The part of `image`, which shows `picture` at any size, around the object."""
    corners = (picture.project(detected.box.corners()) / picture.pixels.shape[1::-1]).clip(0, 1)
    if not np.isfinite(corners).all():
        return image
    side = np.clip(_SURROUNDINGS * np.ptp(corners, axis=0).max(), 1 / _MAX_ZOOM, 1)
    start = ((corners.min(0) + corners.max(0) - side) / 2).clip(0, 1 - side)
    left, top = start * image.size
    return image.crop((left, top, left + side * image.width, top + side * image.height))
