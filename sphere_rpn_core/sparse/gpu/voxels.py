"""Voxels from points, their levels and their neighbor tables, in buffers of fixed size. Padding has scan -1."""

import triton
import triton.language as tl

from .. import formulas
from .shared import device_function

NO_KEY = 2**63 - 1
PLACE_STEPS = 1 << 16  # sums are integers, so their order cannot change them
# A scan's header has HEADER words: its (3, 4) pose in voxels, where its points end, and whether they have color.
HEADER = 16
END_WORD = 12
COLORED_WORD = 13

_spread = device_function(formulas.spread)
_HALF = tl.constexpr(formulas.HALF_EXTENT)
_BITS = tl.constexpr(formulas.AXIS_BITS)
_NO_KEY = tl.constexpr(NO_KEY)
_PLACE_STEPS = tl.constexpr(PLACE_STEPS)
_HEADER = tl.constexpr(HEADER)
_END_WORD = tl.constexpr(END_WORD)
_COLORED_WORD = tl.constexpr(COLORED_WORD)


@triton.jit
def _key(scan: tl.tensor, x: tl.tensor, y: tl.tensor, z: tl.tensor, level: tl.tensor) -> tl.tensor:
    half = _HALF >> level
    i, j, k = (
        ((x + half) & (2 * half - 1)).to(tl.int64),
        ((y + half) & (2 * half - 1)).to(tl.int64),
        ((z + half) & (2 * half - 1)).to(tl.int64),
    )
    return scan.to(tl.int64) << 3 * (_BITS - level) | _spread(i) << 2 | _spread(j) << 1 | _spread(k)


@triton.jit(do_not_specialize=["scans"])
def point_keys(
    poses: tl.tensor,
    header: tl.tensor,
    xyz: tl.tensor,
    rgb: tl.tensor,
    keys: tl.tensor,
    cells: tl.tensor,
    values: tl.tensor,
    scans: tl.tensor,
    block: tl.constexpr,
) -> None:
    """Each point's key and cell, and the nine values that it adds to its voxel. `poses` is `header` as floats."""
    point = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    scan = tl.zeros([block], tl.int32)
    for earlier in range(scans):
        scan += (point >= tl.load(header + earlier * _HEADER + _END_WORD)).to(tl.int32)
    valid = scan < scans
    pose = poses + tl.minimum(scan, scans - 1) * _HEADER
    a, b, c = (
        tl.load(xyz + 3 * point, valid, 0.0),
        tl.load(xyz + 3 * point + 1, valid, 0.0),
        tl.load(xyz + 3 * point + 2, valid, 0.0),
    )
    valid &= (a != 0) | (b != 0) | (c != 0)
    x = a * tl.load(pose) + b * tl.load(pose + 1) + c * tl.load(pose + 2) + tl.load(pose + 3)
    y = a * tl.load(pose + 4) + b * tl.load(pose + 5) + c * tl.load(pose + 6) + tl.load(pose + 7)
    z = a * tl.load(pose + 8) + b * tl.load(pose + 9) + c * tl.load(pose + 10) + tl.load(pose + 11)
    valid &= (tl.abs(tl.floor(x)) < _HALF) & (tl.abs(tl.floor(y)) < _HALF) & (tl.abs(tl.floor(z)) < _HALF)
    x, y, z = tl.where(valid, x, 0.0), tl.where(valid, y, 0.0), tl.where(valid, z, 0.0)
    i, j, k = tl.floor(x).to(tl.int32), tl.floor(y).to(tl.int32), tl.floor(z).to(tl.int32)
    tl.store(keys + point, tl.where(valid, _key(scan, i, j, k, 0), _NO_KEY))
    tl.store(cells + 4 * point, scan)
    tl.store(cells + 4 * point + 1, i)
    tl.store(cells + 4 * point + 2, j)
    tl.store(cells + 4 * point + 3, k)
    tl.store(values + 9 * point, ((x - i) * _PLACE_STEPS).to(tl.int32))
    tl.store(values + 9 * point + 1, ((y - j) * _PLACE_STEPS).to(tl.int32))
    tl.store(values + 9 * point + 2, ((z - k) * _PLACE_STEPS).to(tl.int32))
    colored = tl.load(header + scan * _HEADER + _COLORED_WORD, valid, 0)
    brightness = tl.zeros([block], tl.int32)
    for channel in tl.static_range(3):
        value = tl.load(rgb + 3 * point + channel, colored > 0, 0).to(tl.int32)
        tl.store(values + 9 * point + 3 + channel, value)
        brightness += value
    tl.store(values + 9 * point + 6, brightness * brightness)
    tl.store(values + 9 * point + 7, colored)
    tl.store(values + 9 * point + 8, valid.to(tl.int32))


@triton.jit
def voxel_starts(keys: tl.tensor, starts: tl.tensor, points: tl.tensor, block: tl.constexpr) -> None:
    """(levels, points): 1 where a sorted key is the first of its voxel. A level's keys are those below, shifted."""
    level = tl.program_id(1)
    point = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    key = tl.load(keys + point)
    before = tl.load(keys + point - 1, point > 0, -1)
    first = (key != _NO_KEY) & (key >> 3 * level != before >> 3 * level)
    tl.store(starts + level.to(tl.int64) * points + point, first.to(tl.int32))


@triton.jit(do_not_specialize=["level"])
def fill_level(
    order: tl.tensor,
    point_cells: tl.tensor,
    starts: tl.tensor,
    counts: tl.tensor,
    cells: tl.tensor,
    parents: tl.tensor,
    points: tl.tensor,
    level: tl.tensor,
    capacity: tl.tensor,
    parent_capacity: tl.tensor,
    block: tl.constexpr,
) -> None:
    """`starts` and `counts` (their running sum) begin at this level. What does not fit is left out, for a rerun."""
    point = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    row = tl.load(counts + point) - 1
    first = (tl.load(starts + point) > 0) & (row < capacity)
    source = point_cells + 4 * tl.load(order + point)
    tl.store(cells + 4 * row, tl.load(source, first), first)
    for axis in tl.static_range(1, 4):
        tl.store(cells + 4 * row + axis, tl.load(source + axis, first) >> level, first)
    if parent_capacity > 0:
        tl.store(parents + row, tl.minimum(tl.load(counts + points + point), parent_capacity) - 1, first)


@triton.jit
def sum_values(
    order: tl.tensor,
    values: tl.tensor,
    counts: tl.tensor,
    sums: tl.tensor,
    voxel_of_point: tl.tensor,
    capacity: tl.tensor,
    block: tl.constexpr,
) -> None:
    rank = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    point = tl.load(order + rank)
    row = tl.load(counts + rank) - 1
    column = tl.arange(0, 16)[None, :]
    valid = (tl.load(values + 9 * point + 8) > 0) & (row < capacity)
    tl.store(voxel_of_point + point, tl.where(valid, row, -1))
    mask = valid[:, None] & (column < 9)
    added = tl.load(values + 9 * point[:, None] + column, mask).to(tl.int64)
    tl.atomic_add(sums + 9 * row[:, None].to(tl.int64) + column, added, mask, "relaxed")


@triton.jit
def _cell(cells: tl.tensor, row: tl.tensor, rows: tl.tensor) -> tuple[tl.tensor, ...]:
    inside = row < rows
    cell = cells + 4 * row
    return (
        tl.load(cell, inside, -1),
        tl.load(cell + 1, inside, 0),
        tl.load(cell + 2, inside, 0),
        tl.load(cell + 3, inside, 0),
    )


@triton.jit
def family(
    cells: tl.tensor,
    parents: tl.tensor,
    table: tl.tensor,
    rows: tl.tensor,
    outputs: tl.tensor,
    down: tl.constexpr,
    block: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    scan, x, y, z = _cell(cells, row, rows)
    parent = tl.load(parents + row, scan >= 0, 0)
    place = ((x & 1) * 4 + (y & 1) * 2 + (z & 1)).to(tl.int64)
    if down:
        tl.store(table + place * outputs + parent, row.to(tl.int32), scan >= 0)
    else:
        tl.store(table + place * outputs + row, parent, scan >= 0)


@triton.jit
def neighbors(
    cells: tl.tensor,
    parents: tl.tensor,
    parent_neighbors: tl.tensor,
    children: tl.tensor,
    table: tl.tensor,
    rows: tl.tensor,
    parent_rows: tl.tensor,
    block: tl.constexpr,
) -> None:
    """Each neighbor is a child of one of the parent's neighbors."""
    offset = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    scan, x, y, z = _cell(cells, row, rows)
    i, j, k = (x & 1) + offset // 9 + 1, (y & 1) + offset // 3 % 3 + 1, (z & 1) + offset % 3 + 1
    parent = tl.load(parents + row, scan >= 0, 0)
    uncle = tl.load(parent_neighbors + ((i >> 1) * 9 + (j >> 1) * 3 + (k >> 1)) * parent_rows + parent, scan >= 0, -1)
    child = tl.load(children + ((i & 1) * 4 + (j & 1) * 2 + (k & 1)) * parent_rows + uncle, uncle >= 0, -1)
    tl.store(table + offset * rows + row, child, row < rows)


@triton.jit(do_not_specialize=["steps"])
def neighbors_by_search(
    cells: tl.tensor, table: tl.tensor, rows: tl.tensor, level: tl.tensor, steps: tl.tensor, block: tl.constexpr
) -> None:
    """For the top level, which has no parents: a binary search of `steps` among its sorted cells."""
    offset = tl.arange(0, 32)[:, None]
    row = tl.program_id(0) * block + tl.arange(0, block)[None, :]
    scan, x, y, z = _cell(cells, row, rows)
    wanted = _key(scan, x + offset // 9 - 1, y + offset // 3 % 3 - 1, z + offset % 3 - 1, level)
    before = tl.zeros([32, block], tl.int32)
    found = tl.full([32, block], -1, tl.int32)
    for step in range(steps):
        probe = before + (1 << steps - 1 - step) - 1
        other, i, j, k = _cell(cells, probe, rows)
        key = tl.where(other >= 0, _key(other, i, j, k, level), _NO_KEY)
        found = tl.where((key == wanted) & (scan >= 0), probe, found)
        before = tl.where(key < wanted, probe + 1, before)
    tl.store(table + offset * rows + row, found, (offset < 27) & (row < rows))
