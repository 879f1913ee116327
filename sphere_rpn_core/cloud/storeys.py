"""The floors of a building that lie over its lowest one."""

import numpy as np

from ..util.arrays import Array

_LEVEL_COSINE = 0.95
_LAYER = 0.1  # metres within which level surfels belong together
_MIN_LAYER_SURFELS = 50
_MIN_LAYER_SHARE = 0.35  # of the greatest layer, for a floor or a ceiling
_MIN_ROOM_HEIGHT = 2.0  # metres from a floor to its ceiling
_MAX_SLAB = 0.65  # metres from a ceiling to the next floor
_MIN_STOREY_SHARE = 0.05  # of the surfels of an average storey


def storey_floors(heights: Array, cosines: Array) -> list[float]:
    """The heights of all floors from 0 up, given the (P,) heights of surfels and their normals' cosines with up."""
    level = np.sort(heights[np.abs(cosines) > _LEVEL_COSINE])
    support = np.searchsorted(level, level + _LAYER / 2) - np.searchsorted(level, level - _LAYER / 2)
    layers = level[support >= max(_MIN_LAYER_SURFELS, _MIN_LAYER_SHARE * support.max(initial=0))]
    floors = [0.0]
    while len(above := layers[layers > floors[-1] + _MIN_ROOM_HEIGHT]):
        slab = above[above < above[0] + _MAX_SLAB]
        floor = float(np.median(slab[slab > slab[-1] - _LAYER]))
        if (heights > floor + _MAX_SLAB).sum() < _MIN_STOREY_SHARE * len(heights) / len(floors):
            break  # that was the top ceiling
        floors.append(floor)
    return floors
