"""The levels above the voxels, and the neighbor tables of each level."""

import numpy as np

from ...util.arrays import Array
from ...util.jit import inlined, kernel, parallel_kernel, prange
from .. import formulas
from ..formulas import AXIS_BITS, HALF_EXTENT

_spread = kernel(formulas.spread)
_TABLE_BLOCK = 1024  # rows of a neighbor table that one thread fills at once
_MASK = 2 * HALF_EXTENT - 1


@kernel
def coarsen(cells: Array) -> tuple[Array, Array]:
    """The next level's cells, and each cell's parent. Morton order keeps siblings together."""
    coarse = np.empty_like(cells)
    parents = np.empty(len(cells), np.int32)
    count = 0
    last = (-1, 0, 0, 0)
    for row in range(len(cells)):
        cell = (cells[row, 0] + 0, cells[row, 1] >> 1, cells[row, 2] >> 1, cells[row, 3] >> 1)  # all as int64
        count += cell != last
        last = cell
        for axis in range(4):
            coarse[count - 1, axis] = cell[axis]
        parents[row] = count - 1
    return coarse[:count], parents


@inlined
def _place(cells: Array, row: int) -> int:
    """Which of its parent's eight children a cell is."""
    return (cells[row, 1] & 1) * 4 + (cells[row, 2] & 1) * 2 + (cells[row, 3] & 1)  # type: ignore[no-any-return]


@kernel
def family(cells: Array, parents: Array, outputs: int, down: bool) -> Array:
    """The table of a "down" or an "up" convolution between `cells` and their parents."""
    table = np.full((8, outputs), -1, np.int32)
    for row, parent in enumerate(parents):
        table[_place(cells, row), parent if down else row] = row if down else parent
    return table


@kernel
def _neighbors_of_block(
    rows: range, cells: Array, parents: Array, parent_neighbors: Array, children: Array, table: Array
) -> None:
    places = np.empty(len(rows), np.uint8)
    for row in rows:
        places[row - rows.start] = _place(cells, row)
    own_parents = parents[rows.start : rows.stop].astype(np.uint32)
    uncles = parent_neighbors.reshape(-1)
    cousins = children.reshape(-1)
    # For each place in the parent: where the row of `parent_neighbors` starts, and that of `children`.
    uncles_at = np.empty(8, np.uint64)
    cousins_at = np.empty(8, np.uint64)
    for offset in range(27):
        for place in range(8):
            x, y, z = (
                (place >> 2) + offset // 9 + 1,
                (place >> 1 & 1) + offset // 3 % 3 + 1,
                (place & 1) + offset % 3 + 1,
            )
            uncles_at[place] = ((x >> 1) * 9 + (y >> 1) * 3 + (z >> 1)) * children.shape[1]
            cousins_at[place] = ((x & 1) * 4 + (y & 1) * 2 + (z & 1)) * children.shape[1]
        out = table[offset, rows.start : rows.stop]
        for row in range(np.uint64(len(places))):
            uncle = uncles[uncles_at[places[row]] + own_parents[row]]
            missing = uncle >> 31  # all bits or none, in place of a branch
            out[row] = cousins[cousins_at[places[row]] + np.uint64(uncle & ~missing)] | missing


@parallel_kernel
def neighbors(cells: Array, parents: Array, parent_neighbors: Array, children: Array) -> Array:
    """Each neighbor is a child of one of the parent's neighbors, so nothing is searched for."""
    table = np.empty((27, len(cells)), np.int32)
    for block in prange(-(-len(cells) // _TABLE_BLOCK)):
        first = int(np.int64(block)) * _TABLE_BLOCK
        rows = range(first, min(len(cells), first + _TABLE_BLOCK))
        _neighbors_of_block(rows, cells, parents, parent_neighbors, children, table)
    return table


@kernel
def neighbors_by_search(keys: Array, cells: Array) -> Array:
    """For the top level, which has no parents. `keys` are the cells' sorted Morton keys."""
    table = np.empty((27, len(cells)), np.int32)
    for row in range(len(cells)):
        for offset in range(27):
            x = _spread(cells[row, 1] + HALF_EXTENT + offset // 9 - 1 & _MASK)
            y = _spread(cells[row, 2] + HALF_EXTENT + offset // 3 % 3 - 1 & _MASK)
            z = _spread(cells[row, 3] + HALF_EXTENT + offset % 3 - 1 & _MASK)
            key = np.int64(cells[row, 0]) << 3 * AXIS_BITS | x << 2 | y << 1 | z
            found = min(np.searchsorted(keys, key), len(keys) - 1)
            table[offset, row] = found if keys[found] == key else -1
    return table
