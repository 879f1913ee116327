"""Turns what a caller passes into what an engine reads, or says why it cannot."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError

if TYPE_CHECKING:  # it loads Numba, which reading a file does not need
    from .level import Level

MAX_POINTS = 200_000_000


def checked_points(xyz: ArrayLike) -> Array:
    """(N, 3) float32 or float64, from that or from an organised (height, width, 3)."""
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


def checked_colours(rgb: ArrayLike | None, points: int) -> Array | None:
    """(N, 3) uint8, from that, from floats of 0 to 1 or from 16 bits. One colour all over counts as none."""
    if rgb is None:
        return None
    colours = np.asarray(rgb)
    if colours.size != 3 * points or colours.shape[-1] != 3 or colours.dtype.kind not in "fiu":
        raise InputError(f"rgb must be numbers of shape ({points}, 3), not {colours.dtype} of shape {colours.shape}")
    colours = colours.reshape(-1, 3)
    if colours.dtype != np.uint8 and points:
        colours = np.nan_to_num(colours)
        top = colours.max()
        if colours.min() < 0 or top > 65535:
            raise InputError(f"colours run from {colours.min()} to {top}; they must be 0 to 1, 0 to 255 or 16 bits")
        if top > 255:
            colours = colours // 256
        elif top <= 1.001 and colours.dtype.kind == "f":
            colours = np.round(colours * 255)
    if (colours[::97] == colours[:1]).all() and (colours == colours[:1]).all():
        return None
    return np.require(colours, np.uint8, ["C", "A", "W"])


def near_origin(xyz: Array, level: "Level") -> tuple[Array, Array]:
    """float32 points and their (3, 4) transform into `level`, recentred first where float32 would lose detail."""
    if xyz.dtype == np.float32 and np.abs(level.origin).max() < 200:
        return xyz, level.matrix[:3].astype(np.float32)
    shifted = (xyz - level.origin).clip(-1e30, 1e30).astype(np.float32)
    shifted[~valid_points(xyz)] = np.nan
    return shifted, level._replace(origin=np.zeros(3)).matrix[:3].astype(np.float32)
