"""Chooses a few sharp frames that differ from each other out of a recording, for a user to label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..cloud.gravity import GravityFrame
from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from ..vision.picture import Picture, picture_of

_THUMBNAIL = (16, 12)  # pixels, at which frames are compared
_SHARPNESS_SIZE = (320, 240)
_SAME_VIEW = 4.0  # mean difference of two thumbnails, of 255, below which they show the same


class Candidate(NamedTuple):
    stamp: int
    picture: Picture  # upright
    xyz: Array
    gravity_frame: GravityFrame
    thumbnail: Array
    sharpness: float


def varied_frames(frames: Iterable[PosedFrame], count: int) -> list[Candidate]:
    """At most `count`, in the recording's order. Of the two most alike, the blurrier one goes, again and again."""
    kept: list[Candidate] = []
    for posed in frames:
        if candidate := _candidate(posed):
            kept.append(candidate)
            thumbnails = np.array([each.thumbnail for each in kept])
            differences = np.abs(thumbnails[:, None] - thumbnails).mean(2)
            np.fill_diagonal(differences, np.inf)
            if len(kept) > count or differences.min() < _SAME_VIEW:
                pair = np.unravel_index(differences.argmin(), differences.shape)
                del kept[min(map(int, pair), key=lambda index: kept[index].sharpness)]
    return kept


def _candidate(posed: PosedFrame) -> Candidate | None:
    frame = posed.frame
    picture = frame.picture or picture_of(frame.cloud.xyz, frame.cloud.rgb, posed.gravity_frame)
    if picture is None:
        return None
    picture = picture.upright(posed.gravity_frame.up)
    image = Image.fromarray(picture.pixels)
    gray = np.asarray(image.resize(_SHARPNESS_SIZE, Image.Resampling.BOX).convert("L"), np.float32)
    return Candidate(
        stamp=frame.stamp,
        picture=picture,
        xyz=frame.cloud.xyz,
        gravity_frame=posed.gravity_frame,
        thumbnail=np.asarray(image.resize(_THUMBNAIL, Image.Resampling.BOX), np.float32).ravel(),
        sharpness=float(min(np.diff(gray, 2, axis).var() for axis in (0, 1))),
    )
