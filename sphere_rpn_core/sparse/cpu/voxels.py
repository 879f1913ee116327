"""Voxels from points, in Morton order."""

import numpy as np

from ...geometry.downsample import hash_slot
from ...util.arrays import Array
from ...util.jit import kernel, parallel_kernel, prange
from .. import formulas
from ..formulas import AXIS_BITS, HALF_EXTENT
from ..grid import COLOR_UNIT, MOMENTS, SQUARED_BRIGHTNESS_UNIT
from .simd import add_row

_spread = kernel(formulas.spread)
NO_COLOR = np.empty((0, 3), np.uint8)
_CHUNK = 1024  # points that are located at once
_FIRST_SLOTS = 1 << 16  # of the hash table; enough for a camera's frame
_SLOTS_PER_VOXEL = 5  # a roomy table, since a collision is a mispredicted branch
_MASK = 2 * HALF_EXTENT - 1


@kernel
def _locate(xyz: Array, pose: Array, keys: Array, places: Array) -> None:
    """Each point's packed cell, or -1, and its place in the cell. Free of branches, so that it is vectorised."""
    xx, xy, xz, xo = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    yx, yy, yz, yo = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    zx, zy, zz, zo = pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]
    edge = np.float32(HALF_EXTENT)
    zero = np.float32(0)
    for point in range(len(xyz) // 3):
        a, b, c = xyz[3 * point], xyz[3 * point + 1], xyz[3 * point + 2]
        x, y, z = a * xx + b * xy + c * xz + xo, a * yx + b * yy + c * yz + yo, a * zx + b * zy + c * zz + zo
        i, j, k = np.floor(x), np.floor(y), np.floor(z)
        valid = (abs(i) < edge) & (abs(j) < edge) & (abs(k) < edge) & (abs(a) + abs(b) + abs(c) > zero)
        key = (np.int64(np.int32(i + edge)) << AXIS_BITS | np.int32(j + edge)) << AXIS_BITS | np.int32(k + edge)
        keys[point] = key if valid else -1
        places[point], places[_CHUNK + point], places[2 * _CHUNK + point] = x - i, y - j, z - k


@kernel
def _sum_chunk(
    keys: Array, places: Array, rgb: Array, slots: Array, count: int, rows: Array, packed: Array, sums: Array
) -> int:
    """`rgb` and `sums` are flat."""
    for point in range(len(rows)):
        key = keys[point]
        if key < 0:
            rows[point] = -1
            continue
        at = hash_slot(slots, packed, key)
        if slots[at] < 0:
            slots[at] = count
            packed[count] = key
            for moment in range(MOMENTS):
                sums[count * MOMENTS + moment] = 0
            count += 1
        rows[point] = slots[at]
        red = green = blue = np.float32(0)
        if len(rgb):
            red = np.float32(rgb[3 * point])
            green = np.float32(rgb[3 * point + 1])
            blue = np.float32(rgb[3 * point + 2])
        x = places[point]
        y = places[_CHUNK + point]
        z = places[2 * _CHUNK + point]
        brightness = red + green + blue
        add_row(sums, slots[at], (x, y, z, red, green, blue, brightness * brightness, np.float32(1)))
    return count


@kernel
def _sum_points(xyz: Array, rgb: Array, pose: Array, rows: Array, packed: Array, sums: Array) -> int:
    slots = np.full(_FIRST_SLOTS, -1, np.int32)
    count = 0
    keys = np.empty(_CHUNK, np.int64)
    places = np.empty(3 * _CHUNK, np.float32)
    flat_xyz = xyz.reshape(-1)
    flat_rgb = rgb.reshape(-1)
    flat_sums = sums.reshape(-1)
    for start in range(0, len(xyz), _CHUNK):
        if _SLOTS_PER_VOXEL * (count + _CHUNK) > len(slots):
            slots = np.full(4 * len(slots), -1, np.int32)
            for known in range(count):
                slots[hash_slot(slots, packed, packed[known])] = known
        triples = slice(3 * start, 3 * (start + _CHUNK))
        _locate(flat_xyz[triples], pose, keys, places)
        count = _sum_chunk(
            keys, places, flat_rgb[triples], slots, count, rows[start : start + _CHUNK], packed, flat_sums
        )
    return count


def voxel_means(xyz: Array, pose: Array, size: float) -> tuple[Array, Array]:
    """The mean (M, 3) and the number (M,) of the valid points in each cube of side `size`, after a (3, 4) `pose`.

    Runs on the calling thread alone, so it never waits for the network.
    """
    packed = np.empty(len(xyz), np.int64)
    sums = np.empty((len(xyz), MOMENTS))
    count = _sum_points(xyz, NO_COLOR, pose / np.float32(size), np.empty(len(xyz), np.int32), packed, sums)
    cells = (packed[:count, None] >> [2 * AXIS_BITS, AXIS_BITS, 0] & _MASK) - HALF_EXTENT
    return (cells + sums[:count, :3] / sums[:count, 7:]) * size, sums[:count, 7]


@parallel_kernel
def sum_points(xyz: Array, rgb: Array, pose: Array, scan: int, rows: Array, threads: int) -> tuple[Array, Array, Array]:
    """Each thread sums its share of the points into voxels of its own, so a voxel may come out once for each.

    Fills `rows` with each point's voxel, and returns the voxels' Morton keys, cells and sums. `rgb` may be empty.
    Sums are float64, in which they are exact, so that the number of threads does not change the result.
    """
    edges = np.linspace(0, len(xyz), threads + 1).astype(np.int64)
    packed = np.empty(len(xyz), np.int64)
    sums = np.empty((len(xyz), MOMENTS))
    counts = np.empty(threads + 1, np.int64)
    for thread in prange(threads):
        mine = slice(edges[thread], edges[thread + 1])
        counts[thread + 1] = _sum_points(xyz[mine], rgb[mine], pose, rows[mine], packed[mine], sums[mine])
    counts[0] = 0
    for thread in range(threads):
        counts[thread + 1] += counts[thread]
    keys = np.empty(counts[-1], np.int64)
    cells = np.empty((counts[-1], 4), np.int32)
    kept = np.empty((counts[-1], MOMENTS))
    for thread in prange(threads):
        first = counts[thread]
        shift = edges[thread] - counts[thread]
        for row in range(first, counts[thread + 1]):
            key = packed[row + shift]
            x, y, z = key >> 2 * AXIS_BITS, key >> AXIS_BITS & _MASK, key & _MASK
            keys[row] = scan << 3 * AXIS_BITS | _spread(x) << 2 | _spread(y) << 1 | _spread(z)
            cells[row, 0] = scan
            cells[row, 1], cells[row, 2], cells[row, 3] = x - HALF_EXTENT, y - HALF_EXTENT, z - HALF_EXTENT
            for moment in range(MOMENTS):
                kept[row, moment] = sums[row + shift, moment]
        renumbered = rows[edges[thread] : edges[thread + 1]]
        for point in range(len(renumbered)):
            renumbered[point] += first if renumbered[point] >= 0 else 0
    return keys, cells, kept


@kernel
def put_in_order(
    order: Array, keys: Array, cells: Array, sums: Array, colored: bool, first: int, rows: Array
) -> tuple[Array, Array]:
    """Joins voxels of equal key, and returns their cells and moments by key. Renumbers `rows` from `first`."""
    new_row = np.empty(len(order) + 1, np.int32)
    count = 0
    new_cells = np.empty_like(cells)
    moments = np.zeros_like(sums)
    for rank, row in enumerate(order):
        count += rank == 0 or keys[row] != keys[order[rank - 1]]
        new_row[row + 1] = first + count - 1
        for axis in range(4):
            new_cells[count - 1, axis] = cells[row, axis]
        for moment in range(MOMENTS):
            moments[count - 1, moment] += sums[row, moment]
    units = np.array([1, 1, 1, COLOR_UNIT, COLOR_UNIT, COLOR_UNIT, SQUARED_BRIGHTNESS_UNIT, colored])
    for row in range(count):
        share = 1 / moments[row, 7]
        for moment in range(MOMENTS):
            moments[row, moment] *= units[moment] * share
    new_row[0] = -1
    for point in range(len(rows)):
        rows[point] = new_row[np.uint64(rows[point] + 1)]
    return new_cells[:count], moments[:count].astype(np.float32)
