"""Connected groups of points."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel
from .downsample import AXIS_STRIDE, hash_slot, voxel_table


@kernel
def connected_components(points: Array, cell: float) -> Array:
    """(N,) numbers from 0, in the order met. Finite points (N, 3) connect through cubes of side `cell` that touch."""
    cell_of_point, first_points, slots, keys = voxel_table(points, cell)
    component = np.full(len(first_points), -1, np.int32)
    stack = np.empty(len(first_points), np.int32)
    components = 0
    for seed in range(len(first_points)):
        if component[seed] >= 0:
            continue
        component[seed] = components
        stack[0] = seed
        waiting = 1
        while waiting:
            waiting -= 1
            key = keys[stack[waiting]]
            for offset in range(27):
                step = ((offset // 9 - 1) * AXIS_STRIDE + offset // 3 % 3 - 1) * AXIS_STRIDE + offset % 3 - 1
                neighbor = slots[hash_slot(slots, keys, key + step)]
                if neighbor >= 0 and component[neighbor] < 0:
                    component[neighbor] = components
                    stack[waiting] = neighbor
                    waiting += 1
        components += 1
    return np.asarray(component[cell_of_point])
