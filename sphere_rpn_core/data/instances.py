"""Stand-in instances for data that has only classes: each connected patch of one class is taken for one object."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..cloud.checks import valid_points
from ..util.arrays import Array
from .sample import UNKNOWN_INSTANCE

_CELL = 0.05  # metres; points of a cloud are connected through neighbouring cells
_WIDEST = {"chair": 1.2}  # metres; a wider patch is several that touch, and must not be learnt as one


def derive_instances(xyz: Array, label: Array, object_classes: Sequence[str], image: tuple[int, ...] | None) -> Array:
    """(N,) as `Sample.instance`. `image` is the height and width of an organised scan."""
    instance = np.zeros(len(label), np.int32)
    valid = valid_points(xyz)
    for index, name in enumerate(object_classes):
        rows = np.flatnonzero((label == index) & valid)
        if len(rows) == 0:
            continue
        if image:
            patch = ndimage.label((label == index).reshape(image))[0].ravel()[rows]
        else:
            patch = _patches_in_space(xyz[rows])
        instance[rows] = UNKNOWN_INSTANCE
        for number in np.flatnonzero(np.bincount(patch) >= 20):
            own = rows[patch == number]
            reach = np.linalg.norm(xyz[own] - np.median(xyz[own], axis=0), axis=1)
            body = np.percentile(reach, 90)
            if 2 * body < _WIDEST.get(name, np.inf):
                instance[own[reach < 1.6 * body]] = max(instance.max(), 0) + 1  # labels bleed onto what lies behind
    return instance


def _patches_in_space(xyz: Array) -> Array:
    cells, cell_of_point = np.unique(np.floor(xyz / _CELL), axis=0, return_inverse=True)
    pairs = cKDTree(cells).query_pairs(1.8, output_type="ndarray")
    links = coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(cells),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][cell_of_point.ravel()])
