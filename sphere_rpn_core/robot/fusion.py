"""Adds recent frames to the present one, for sparse lidars and narrow views."""

from collections import deque

import numpy as np

from ..arrays import Array
from ..cloud.checks import valid_points
from .placement import Placed
from .transforms import SECOND, apply

_MAX_AGE = 5 * SECOND
_MAX_POINTS = 60_000  # kept of each frame


class Fusion:
    def __init__(self) -> None:
        self._recent: deque[tuple[int, Array, Array | None]] = deque()

    def fuse(self, placed: Placed, frames: int) -> tuple[Array, Array | None]:
        """The frame's own points and colours, followed by those of the frames before it."""
        xyz, rgb, stamp = placed.frame.cloud.xyz, placed.frame.cloud.rgb, placed.frame.stamp
        if frames == 1 or placed.to_odom is None:
            self._recent.clear()
            return xyz, rgb
        earlier = [each for each in self._recent if 0 <= stamp - each[0] < _MAX_AGE][1 - frames :]
        rows = np.flatnonzero(valid_points(xyz))
        rows = rows[:: len(rows) // _MAX_POINTS | 1]
        self._recent = deque([*earlier, (stamp, apply(placed.to_odom, xyz[rows]), None if rgb is None else rgb[rows])])
        back = np.linalg.inv(placed.to_odom)
        usable = [(points, colours) for _, points, colours in earlier if rgb is None or colours is not None]
        fused = np.concatenate([xyz, *(apply(back, points) for points, _ in usable)], dtype=xyz.dtype)
        colours = [rgb, *(colours for _, colours in usable)]
        return fused, None if rgb is None else np.concatenate([each for each in colours if each is not None])
