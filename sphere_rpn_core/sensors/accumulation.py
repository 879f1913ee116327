"""Adds one sensor's recent frames to its present one, for sparse lidars and narrow views."""

from typing import NamedTuple

import numpy as np

from ..cloud.checks import valid_points
from ..geometry.downsample import odd_stride
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.time import SECOND
from .frame import PosedFrame

_MAX_AGE = 5 * SECOND
_POINTS_KEPT = 60_000  # of each frame


class _KeptFrame(NamedTuple):
    stamp: int
    xyz: Array  # (N, 3) in odometry's frame
    rgb: Array | None


class Accumulator:
    def __init__(self) -> None:
        self._recent: list[_KeptFrame] = []

    def accumulate(self, posed: PosedFrame, frames: int) -> tuple[Array, Array | None]:
        """The frame's own points and colours, followed by those of the frames before it."""
        xyz = posed.frame.cloud.xyz
        rgb = posed.frame.cloud.rgb
        if frames == 1 or posed.to_odom is None:
            self._recent.clear()
            return xyz, rgb
        stamp = posed.frame.stamp
        earlier = [kept for kept in self._recent if 0 <= stamp - kept.stamp < _MAX_AGE][1 - frames :]

        rows = np.flatnonzero(valid_points(xyz))
        rows = rows[:: odd_stride(len(rows), _POINTS_KEPT)]
        present = _KeptFrame(stamp, transform_points(posed.to_odom, xyz[rows]), None if rgb is None else rgb[rows])
        self._recent = [*earlier, present]

        if rgb is not None:
            earlier = [kept for kept in earlier if kept.rgb is not None]
            rgb = np.concatenate([rgb, *(kept.rgb for kept in earlier if kept.rgb is not None)])
        from_odom = np.linalg.inv(posed.to_odom)
        return np.concatenate([xyz, *(transform_points(from_odom, kept.xyz) for kept in earlier)], dtype=xyz.dtype), rgb
