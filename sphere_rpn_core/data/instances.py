"""Stand-in instances for data that has only classes: each connected patch of one class is taken for one object."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..classes import ClassTable
from ..cloud.checks import valid_points
from ..geometry.downsample import group_by_voxel
from ..util.arrays import Array
from .sample import UNKNOWN_INSTANCE

_CELL = 0.05  # metres; points of a cloud are connected through neighboring cells
_NEIGHBORS = 1.8  # cells; just over the distance across a corner
_MIN_POINTS = 20
_BODY_PERCENTILE = 90  # of the points' distances from a patch's middle: the radius of its body
_MAX_REACH = 1.6  # of that radius; labels bleed onto what lies behind an object


def derive_instances(xyz: Array, label: Array, table: ClassTable, image: tuple[int, ...] | None) -> Array:
    """(N,) as `Sample.instance`. `image` is the height and width of an organized scan."""
    instance = np.zeros(len(label), np.int32)
    valid = valid_points(xyz)
    for name, traits in table.traits.items():
        of_class = label == table.classes.index(name)
        rows = np.flatnonzero(of_class & valid)
        if len(rows) == 0:
            continue
        patch = ndimage.label(of_class.reshape(image))[0].ravel()[rows] if image else _patches_in_space(xyz[rows])
        instance[rows] = UNKNOWN_INSTANCE
        for number in np.flatnonzero(np.bincount(patch) >= _MIN_POINTS):
            own = rows[patch == number]
            reach = np.linalg.norm(xyz[own] - np.median(xyz[own], axis=0), axis=1)
            radius = np.percentile(reach, _BODY_PERCENTILE)
            is_several = traits.max_width is not None and 2 * radius >= traits.max_width
            if not is_several:
                instance[own[reach < _MAX_REACH * radius]] = instance.max(initial=0) + 1
    return instance


def _patches_in_space(xyz: Array) -> Array:
    cell_of_point, first_point = group_by_voxel(xyz, _CELL)
    cells = np.floor(xyz[first_point] / _CELL)
    pairs = cKDTree(cells).query_pairs(_NEIGHBORS, output_type="ndarray")
    links = coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(cells),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][cell_of_point])
