"""Fewer points: by voxel, or by stride."""

from typing import Any

import numpy as np

from ..util.arrays import Array
from ..util.jit import inlined, kernel

AXIS_STRIDE = 2_097_143  # a prime near 2**21, so that three axes fit one key


def odd_stride(rows: int, about: int) -> int:
    """A step that keeps `about` rows, or up to twice that. An even one would hit the same columns of an image."""
    return rows // about | 1


@inlined
def hash_slot(slots: Array, keys: Array, key: int) -> Any:
    """Where `key` is, or belongs, in an open-addressed hash table whose `slots` hold rows of `keys`, or -1."""
    mask = np.uint64(len(slots) - 1)
    slot = np.uint64(key * 0x2545F4914F6CDD1D >> 36) & mask
    while slots[slot] >= 0 and keys[np.uint64(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def group_by_voxel(points: Array, size: float) -> tuple[Array, Array]:
    """Each finite point's voxel (N,), and each voxel's first point (V,). Voxels are numbered as they are met."""
    voxel_of_point, first_point, _, _ = voxel_table(points, size)
    return voxel_of_point, first_point


@kernel
def voxel_table(points: Array, size: float) -> tuple[Array, Array, Array, Array]:
    """`group_by_voxel`, and the `slots` and `keys` with which `hash_slot` finds a voxel."""
    side = points.dtype.type(size)
    slots = np.full(1 << int(np.log2(len(points) + 1) + 2), -1, np.int32)
    keys = np.empty(len(points), np.int64)
    voxel_of_point = np.empty(len(points), np.int32)
    first_point = np.empty(len(points), np.int64)
    voxels = 0
    for point in range(len(points)):
        key = 0
        for axis in range(3):
            key = key * AXIS_STRIDE + int(np.floor(points[point, axis] / side))
        slot = hash_slot(slots, keys, key)
        if slots[slot] < 0:
            slots[slot] = voxels
            keys[voxels] = key
            first_point[voxels] = point
            voxels += 1
        voxel_of_point[point] = slots[slot]
    return voxel_of_point, first_point[:voxels], slots, keys


def voxel_downsample(points: Array, size: float, at_most: int) -> Array:
    """The first point of each voxel, and of those an even choice of `at_most`."""
    _, rows = group_by_voxel(np.ascontiguousarray(points, np.float64), size)
    chosen = np.linspace(0, len(rows) - 1, min(at_most, len(rows))).astype(int)
    return np.asarray(points[rows[chosen]])
