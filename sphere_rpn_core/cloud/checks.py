"""Turns what a caller passes into what an engine reads, or says why it cannot."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..util.arrays import Array

MAX_POINTS = 200_000_000
_QUICK_POINTS = 61  # a look at so few settles most clouds
_MAX_UNIT_COLOR = 1.001  # floats up to this run from 0 to 1, with room for rounding


def checked_points(xyz: ArrayLike) -> Array:
    """(N, 3) float32 or float64, from that or from an organized (height, width, 3)."""
    points = np.asarray(xyz)
    if points.ndim < 2 or points.shape[-1] != 3 or points.dtype.kind not in "fiu":
        raise InputError(f"xyz must be numbers of shape (N, 3), not {points.dtype} of shape {points.shape}")
    refuse_too_many(points.size // 3)
    return np.require(points.reshape(-1, 3), np.float32 if points.dtype == np.float32 else np.float64, ["C", "A", "W"])


def valid_points(xyz: Array) -> Array:
    """(N,) false where a sensor had no return: not finite, or at the origin."""
    x, y, z = xyz.T
    return np.asarray(np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0)))


def refuse_too_many(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"the cloud has {points:,} points, and the limit is {MAX_POINTS:,}")


def checked_colors(rgb: ArrayLike | None, points: int) -> Array | None:
    """(N, 3) uint8, from that, from floats of 0 to 1 or from 16 bits. One color all over counts as none."""
    if rgb is None:
        return None
    colors = np.asarray(rgb)
    if colors.size != 3 * points or colors.shape[-1] != 3 or colors.dtype.kind not in "fiu":
        raise InputError(f"rgb must be numbers of shape ({points}, 3), not {colors.dtype} of shape {colors.shape}")
    colors = colors.reshape(-1, 3)
    if colors.dtype != np.uint8 and points:
        colors = np.nan_to_num(colors)
        top = colors.max()
        if colors.min() < 0 or top > 65535:
            raise InputError(f"colours run from {colors.min()} to {top}; they must be 0 to 1, 0 to 255 or 16 bits")
        if top > 255:
            colors = colors // 256
        elif top <= _MAX_UNIT_COLOR and colors.dtype.kind == "f":
            colors = np.round(colors * 255)
    if (colors[:: points // _QUICK_POINTS + 1] == colors[:1]).all() and (colors == colors[:1]).all():
        return None
    return np.require(colors, np.uint8, ["C", "A", "W"])
