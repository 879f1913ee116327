"""Places names so that none covers another."""

import numpy as np

from ..util.arrays import Array

# Where a name is tried, in its own widths and heights from where it belongs.
_SHIFTS = np.array([(across, down) for down in range(-6, 7) for across in (0, -0.55, 0.55, -1.05, 1.05)])
_SHIFTS[:, 1] *= 1.05
_DOWNWARD_COST = 1.6  # against the same distance upward, since a name below its place covers its object


def place_names(wanted: Array, sizes: Array, canvas: tuple[int, int] | None = None) -> Array:
    """(N, 2) centres near the `wanted` ones, for rectangles of (N, 2) `sizes`. Earlier names are placed first.

    x runs right and y down. With the width and height of a `canvas`, all names stay on it.
    """
    placed = np.empty_like(wanted, dtype=float)
    for index, (center, size) in enumerate(zip(wanted, sizes, strict=True)):
        candidates = center + _SHIFTS * size
        if canvas is not None:
            candidates = candidates.clip(size / 2, np.subtract(canvas, size / 2))
        shifts = candidates - center
        cost = np.hypot(shifts[:, 0], shifts[:, 1] * np.where(shifts[:, 1] > 0, _DOWNWARD_COST, 1))
        reach = (sizes[:index] + size) / 2
        near = (np.abs(placed[:index] - center) < reach + np.abs(shifts).max(0)).all(1)
        overlap = reach[near] - np.abs(candidates[:, None] - placed[:index][near])
        covered = overlap.clip(0).prod(2).sum(1)
        placed[index] = candidates[np.lexsort((cost, covered))[0]]
    return placed
