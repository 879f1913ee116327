"""Sparse convolution as one kernel: gather, product, bias, residual and ReLU."""

import triton
import triton.language as tl


# Only the tile is a constant. So a network needs a handful of variants, and no size of cloud needs another.
@triton.jit(do_not_specialize=["offsets", "has_residual", "relu"])
def convolve(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    residual: tl.tensor,
    table: tl.tensor,
    cells: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    offsets: tl.tensor,
    inputs: tl.tensor,
    outputs: tl.tensor,
    has_residual: tl.tensor,
    relu: tl.tensor,
    block: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    first = tl.program_id(0).to(tl.int64) * block
    row = first + tl.arange(0, block)
    column = tl.program_id(1) * columns + tl.arange(0, columns)
    place = row[:, None] * outputs + column[None, :]
    inside = row < rows
    total = tl.zeros([block, columns], tl.float32)
    if tl.load(cells + 4 * first) >= 0:  # else the whole block is padding
        for step in range(offsets * (inputs // depth)):
            offset = step // (inputs // depth)
            channel = step % (inputs // depth) * depth + tl.arange(0, depth)
            source = tl.load(table + offset * rows + row, inside, -1).to(tl.int64)
            gathered = tl.load(x + source[:, None] * inputs + channel[None, :], (source >= 0)[:, None], 0.0)
            weights = tl.load(weight + (offset * inputs + channel[:, None]) * outputs + column[None, :])
            total = tl.dot(gathered, weights, total, input_precision="ieee")
        total += tl.load(bias + column)[None, :]
        if has_residual != 0:
            total += tl.load(residual + place, inside[:, None], 0.0)
        if relu != 0:
            total = tl.maximum(total, 0.0)
    tl.store(out + place, total.to(out.dtype.element_ty), inside[:, None])


@triton.jit
def weight_gradient(
    x: tl.tensor,
    gradient: tl.tensor,
    table: tl.tensor,
    parts: tl.tensor,
    rows: tl.tensor,
    inputs: tl.tensor,
    outputs: tl.tensor,
    share: tl.constexpr,
    block: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    """Fills `parts` (shares, offsets, inputs, outputs), each from `share` rows."""
    part = tl.program_id(0).to(tl.int64)
    offset = tl.program_id(1)
    tile = tl.program_id(2)
    channel = tile // (outputs // columns) * depth + tl.arange(0, depth)
    column = tile % (outputs // columns) * columns + tl.arange(0, columns)
    total = tl.zeros([depth, columns], tl.float32)
    for step in range(share // block):
        row = part * share + step * block + tl.arange(0, block)
        source = tl.load(table + offset * rows + row, row < rows, -1).to(tl.int64)
        gathered = tl.load(x + source[:, None] * inputs + channel[None, :], (source >= 0)[:, None], 0.0)
        flowing = tl.load(gradient + row[:, None] * outputs + column[None, :], (source >= 0)[:, None], 0.0)
        total = tl.dot(tl.trans(gathered), flowing, total, input_precision="ieee")
    tl.store(
        parts + ((part * tl.num_programs(1) + offset) * inputs + channel[:, None]) * outputs + column[None, :], total
    )
