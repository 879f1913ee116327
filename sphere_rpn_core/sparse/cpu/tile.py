"""The inner loop of the convolution: a small matrix product whose sums stay in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range
from numba.extending import intrinsic

from .simd import COLUMNS, F32, FLOATS, I32, I64, LANES, ROWS, WORDS, broadcast, call, load, store

_OFFSETS = range(0, 4 * COLUMNS, 4 * LANES)  # bytes to each vector of a tile's row

Sums = dict[tuple[int, int], Any]  # a vector for each row and offset


def _float32_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    product = builder.fmul(builder.bitcast(left, FLOATS), builder.bitcast(right, FLOATS), flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


def _bfloat16_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, left, right)


def _int16_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
    halves = ir.VectorType(ir.IntType(16), 2 * LANES)
    return builder.add(total, call(builder, name, WORDS, builder.bitcast(left, halves), builder.bitcast(right, halves)))


def _int8_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """`right` is unsigned."""
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", WORDS, total, right, left)


_STEPS: dict[Any, Callable[..., Any]] = {
    types.float32: _float32_step,
    types.uint16: _bfloat16_step,
    types.int16: _int16_step,
    types.int8: _int8_step,
}


@intrinsic
def tile(
    _: Any,
    like: Any,
    left: Any,
    left_rows: Any,
    left_stride: Any,
    left_step: Any,
    right: Any,
    right_step: Any,
    steps: Any,
    out: Any,
    out_rows: Any,
    out_stride: Any,
) -> Any:
    """For ROWS rows r: out[out_rows[r], :COLUMNS] += sum over s of left[left_rows[r], s] * right[s, :COLUMNS].

    `like` is an array of the features' type; `left_rows` and `out_rows` point at int32; strides and steps are bytes.
    With quantized features, the last of the `steps` holds the scales; `quantize.py` gives the layout.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, left_rows, left_stride, left_step, right, right_step, steps, out, out_rows, out_stride = arguments[1:]

        def addresses(base: Any, rows: Any, stride: Any) -> list[Any]:
            indices = (builder.sext(load(builder, rows, 4 * row, I32), I64) for row in range(ROWS))
            return [builder.add(base, builder.mul(index, stride)) for index in indices]

        def operands(step: Any) -> tuple[list[Any], Any]:
            along = builder.mul(step, left_step)
            return [builder.add(source, along) for source in sources], builder.add(right, builder.mul(step, right_step))

        def accumulate(initial: Sums, steps: Any) -> Sums:
            sums = {key: alloca_once_value(builder, value) for key, value in initial.items()}
            with for_range(builder, steps) as loop:
                words, weights = operands(loop.index)
                columns = {offset: load(builder, weights, offset, WORDS) for offset in _OFFSETS}
                for row, word in enumerate(words):
                    everywhere = broadcast(builder, load(builder, word, 0, I32))
                    for offset, column in columns.items():
                        total = _STEPS[like.dtype](builder, builder.load(sums[row, offset]), everywhere, column)
                        builder.store(total, sums[row, offset])
            return {key: builder.load(total) for key, total in sums.items()}

        sources = addresses(left, left_rows, left_stride)
        keys = [(row, offset) for row in range(ROWS) for offset in _OFFSETS]
        if like.dtype not in (types.int8, types.int16):
            targets = addresses(out, out_rows, out_stride)
            initial = {(row, offset): load(builder, targets[row], offset, FLOATS) for row, offset in keys}
            for (row, offset), total in accumulate(initial, steps).items():
                store(builder, total, targets[row], offset)
            return
        last = builder.sub(steps, I64(1))
        tails, weight_scales = operands(last)
        corrections = [broadcast(builder, load(builder, tail, 4, I32)) for tail in tails]
        sums = accumulate({(row, offset): corrections[row] for row, offset in keys}, last)
        column_scales = {offset: load(builder, weight_scales, offset, FLOATS) for offset in _OFFSETS}
        for row, target in enumerate(addresses(out, out_rows, out_stride)):
            row_scale = broadcast(builder, load(builder, tails[row], 0, F32))
            for offset in _OFFSETS:
                product = builder.fmul(builder.sitofp(sums[row, offset], FLOATS), column_scales[offset])
                total = _float32_step(builder, load(builder, target, offset, FLOATS), product, row_scale)
                store(builder, total, target, offset)

    return types.void(like, *[types.int64] * 10), generate
