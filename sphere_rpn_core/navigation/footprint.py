"""The floor that a mapped object takes."""

from typing import Any

import numpy as np

from ..geometry.boxes import Box
from ..mapping.snapshot import MappedObject
from ..util.arrays import Array
from ..util.jit import inlined

_OVERHEAD = 1.25  # metres over the floor; what begins higher up is not in the way


def stands_in_the_way(mapped: MappedObject) -> bool:
    traits = mapped.traits
    if traits.passable or traits.hangs_on_wall or traits.moves:  # a door must never close its own passage
        return False
    if mapped.points[:, 2].max() < mapped.floor:  # the side of a pit, taken for furniture
        return False
    return bool(mapped.box.center[2] - mapped.box.size[2] / 2 < mapped.floor + _OVERHEAD)


def rectangle_of(box: Box) -> Array:
    """(6,) the box from above: its center, half of its two sides, and the cosine and sine of its yaw."""
    return np.concatenate([box.center[:2], box.size[:2] / 2, box.rotation[:2, 0]], dtype=np.float64)


@inlined
def distance_from(rectangle: Array, x: float, y: float) -> Any:
    """0 inside."""
    dx = x - rectangle[0]
    dy = y - rectangle[1]
    along = max(abs(rectangle[4] * dx + rectangle[5] * dy) - rectangle[2], 0.0)
    across = max(abs(rectangle[4] * dy - rectangle[5] * dx) - rectangle[3], 0.0)
    return np.sqrt(along * along + across * across)


@inlined
def half_extent(rectangle: Array) -> Any:
    """Along x and along y."""
    cos, sin = abs(rectangle[4]), abs(rectangle[5])
    return cos * rectangle[2] + sin * rectangle[3], sin * rectangle[2] + cos * rectangle[3]
