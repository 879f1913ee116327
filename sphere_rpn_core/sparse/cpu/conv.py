"""Sparse convolution that visits only the neighbors that exist, one cache-sized block of outputs at a time."""

import numpy as np

from ...util.arrays import Array
from ...util.jit import kernel, parallel_kernel, prange
from .simd import COLUMNS, ROWS, finish, list_present, words_from_rows
from .tile import tile

BLOCK = 256  # output rows whose sums stay in the first-level cache


@kernel
def _aligned_zeros(count: int) -> Array:
    """float32 that start on a cache line; a vector that straddles two costs double."""
    room = np.zeros(count + 16, np.float32)
    skip = -np.int64(room.ctypes.data) % 64 // 4
    return room[skip : skip + count]


@kernel
def _list_block(table: Array, start: int, pairs: Array, counts: Array) -> None:
    size = pairs.shape[2] - ROWS
    rows = max(0, min(size, table.shape[1] - start))
    for offset in range(len(table)):
        row_at = np.int64(table.ctypes.data) + offset * table.strides[0] + 4 * start
        sources_at = np.int64(pairs.ctypes.data) + offset * pairs.strides[0]
        listed = list_present(row_at, rows, sources_at, sources_at + pairs.strides[1])
        counts[offset] = listed
        for spare in range(listed, listed + ROWS):
            pairs[offset, 0, spare] = 0
            pairs[offset, 1, spare] = size


@parallel_kernel
def list_pairs(table: Array, threads: int) -> tuple[Array, Array]:
    """For each block of outputs and each offset, the (input row, row in the block) pairs and how many there are.

    Each list is padded to whole tiles with pairs that add to a spare row after the block.
    """
    offsets, rows = table.shape
    blocks = max(1, -(-rows // BLOCK))
    if blocks > 1:
        blocks = -(-blocks // threads) * threads
    size = -(-rows // blocks)
    pairs = np.empty((blocks, offsets, 2, size + ROWS), np.int32)
    counts = np.empty((blocks, offsets), np.int32)
    for block in prange(blocks):
        _list_block(table, np.int64(block) * size, pairs[block], counts[block])
    return pairs, counts


@parallel_kernel
def pack(bits: Array, half: bool, out: Array) -> None:
    """From the bits of a float32 (offsets, in, out) weight to (panels, offsets, words, COLUMNS)."""
    panels, offsets, words, _ = out.shape
    for offset in prange(offsets):
        for word in range(words):
            low = bits[offset, word << half]
            high = bits[offset, (word << half) + half]
            for panel in range(panels):
                target = out[panel, offset, word]
                for column in range(COLUMNS):
                    at = np.uint64(panel * COLUMNS + column)
                    paired = (low[at] + 0x8000) >> 16 | (high[at] + 0x8000) & 0xFFFF0000
                    target[column] = paired if half else low[at]


@kernel
def _convolve_tasks(
    tasks: range,
    x: Array,
    pairs: Array,
    counts: Array,
    weight: Array,
    bias: Array,
    residual: Array,
    relu: bool,
    out: Array,
) -> None:
    panels, offsets, steps, _ = weight.shape
    size = pairs.shape[3] - ROWS
    lowest = np.float32(0 if relu else -np.inf)
    sums = _aligned_zeros((size + 1) * COLUMNS)
    sums_at = np.int64(sums.ctypes.data)
    x_at = np.int64(x.ctypes.data)
    line = 4 * COLUMNS
    for task in tasks:
        block, panel = divmod(task, panels)
        for offset in range(offsets):
            sources = np.int64(pairs.ctypes.data) + block * pairs.strides[0] + offset * pairs.strides[1]
            weight_at = np.int64(weight.ctypes.data) + (panel * offsets + offset) * steps * line
            for first in range(sources, sources + 4 * counts[block, offset], 4 * ROWS):
                tile(x, x_at, first, x.strides[0], 4, weight_at, line, steps, sums_at, first + pairs.strides[2], line)
        bias_at = np.int64(bias.ctypes.data) + panel * line
        for row in range(min(size, len(out) - block * size)):
            place = ((block * size + row) * out.shape[1] + panel * COLUMNS) * out.itemsize
            residual_at = np.int64(residual.ctypes.data) + place if len(residual) else 0
            finish(out, sums_at + row * line, bias_at, residual_at, lowest, np.int64(out.ctypes.data) + place)
    sums[0] = 0  # keeps the array alive while only its address is in use


@parallel_kernel
def convolve(
    x: Array,
    pairs: Array,
    counts: Array,
    weight: Array,
    bias: Array,
    residual: Array,
    relu: bool,
    out: Array,
    threads: int,
) -> None:
    """`x` and `weight` may both be quantized. `residual` is empty where there is none."""
    tasks = len(pairs) * len(weight)
    for thread in prange(threads):
        mine = range(tasks * np.int64(thread) // threads, tasks * (np.int64(thread) + 1) // threads)
        _convolve_tasks(mine, x, pairs, counts, weight, bias, residual, relu, out)


@kernel
def _gradient_of_blocks(blocks: range, x: Array, gradient: Array, pairs: Array, counts: Array, out: Array) -> None:
    offsets, inputs, outputs = out.shape
    size = pairs.shape[3] - ROWS
    per_word = 4 // x.itemsize
    left = _aligned_zeros((size + 1) * inputs)
    right = _aligned_zeros((size + 1) * outputs)
    zeros = _aligned_zeros(outputs)
    in_order = np.arange(inputs).astype(np.int32)
    left_at = np.int64(left.ctypes.data)
    right_at = np.int64(right.ctypes.data)
    x_at = np.int64(x.ctypes.data)
    x_line = x.strides[0]
    line = gradient.strides[0]
    for block in blocks:
        gradient_at = np.int64(gradient.ctypes.data) + block * size * line
        for offset in range(offsets):
            sources = pairs[block, offset, 0]
            targets = pairs[block, offset, 1]
            count = counts[block, offset]
            steps = -(-count // per_word)
            for step in range(steps):  # the sum runs over pairs, so they are what a word pairs up
                one = step * per_word
                two = step * per_word + per_word - 1
                words_from_rows(
                    x, x_at + sources[one] * x_line, x_at + sources[two] * x_line, inputs, left_at + 4 * step * inputs
                )
                second = gradient_at + targets[two] * line if two < count else np.int64(zeros.ctypes.data)
                words_from_rows(x, gradient_at + targets[one] * line, second, outputs, right_at + 4 * step * outputs)
            out_at = np.int64(out.ctypes.data) + offset * out.strides[0]
            for column in range(0, 4 * outputs if count else 0, 4 * COLUMNS):
                for first in range(0, inputs, ROWS):
                    rows = np.int64(in_order.ctypes.data) + 4 * first
                    b_at = right_at + column
                    b_line = 4 * outputs
                    tile(x, left_at, rows, 4, 4 * inputs, b_at, b_line, steps, out_at + column, rows, b_line)
    left[0] = right[0] = zeros[0] = in_order[0] = 0  # keeps the arrays alive while only their addresses are in use


@parallel_kernel
def weight_gradient(x: Array, gradient: Array, pairs: Array, counts: Array, out: Array) -> None:
    """Adds to `out` (threads, offsets, in, out); each thread sums its own blocks."""
    blocks = len(pairs)
    threads = len(out)
    for thread in prange(threads):
        mine = range(blocks * np.int64(thread) // threads, blocks * (np.int64(thread) + 1) // threads)
        _gradient_of_blocks(mine, x, gradient, pairs, counts, out[thread])
