"""The inner loop of the convolution: a small matrix product whose sums stay in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range
from numba.extending import intrinsic

from .quantize import GROUP, HAS_VNNI, TAIL
from .simd import COLUMNS, F32, FLOATS, I32, I64, LANES, ROWS, WORDS, broadcast, call, load, store

_OFFSETS = range(0, 4 * COLUMNS, 4 * LANES)  # bytes to each vector of a tile's row
_SHORTS = ir.VectorType(ir.IntType(16), 2 * LANES)
_BYTES = ir.VectorType(ir.IntType(8), 4 * LANES)

Sums = dict[tuple[int, int], Any]  # a vector for each row and offset


def _float32_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    product = builder.fmul(builder.bitcast(left, FLOATS), builder.bitcast(right, FLOATS), flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


def _bfloat16_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, left, right)


def _int8_step(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """`right` is unsigned. Without VNNI a sum is two of 16 bits, which may wrap around on the way."""
    if HAS_VNNI:
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", WORDS, total, right, left)
    name = "llvm.x86.avx512.pmaddubs.w.512" if LANES == 16 else "llvm.x86.avx2.pmadd.ub.sw"
    pairs = call(builder, name, _SHORTS, builder.bitcast(right, _BYTES), builder.bitcast(left, _BYTES))
    return builder.bitcast(builder.add(builder.bitcast(total, _SHORTS), pairs), WORDS)


def _int8_sum_as_float(builder: Any, total: Any) -> Any:
    if not HAS_VNNI:
        name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
        total = call(builder, name, WORDS, builder.bitcast(total, _SHORTS), ir.Constant(_SHORTS, [1] * 2 * LANES))
    return builder.sitofp(total, FLOATS)


_STEPS: dict[Any, Callable[..., Any]] = {
    types.float32: _float32_step,
    types.uint16: _bfloat16_step,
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
    Quantized features come in groups, whose last step holds the scales; `quantize.py` gives the layout.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, left_rows, left_stride, left_step, right, right_step, steps, out, out_rows, out_stride = arguments[1:]

        def advanced(base: Any, count: Any, stride: Any) -> Any:
            return builder.add(base, builder.mul(count, stride))

        def addresses(base: Any, rows: Any, stride: Any) -> list[Any]:
            indices = (builder.sext(load(builder, rows, 4 * row, I32), I64) for row in range(ROWS))
            return [advanced(base, index, stride) for index in indices]

        def accumulate(initial: Sums, words_at: list[Any], weights_at: Any, steps: Any) -> Sums:
            sums = {key: alloca_once_value(builder, value) for key, value in initial.items()}
            with for_range(builder, steps) as loop:
                weights = advanced(weights_at, loop.index, right_step)
                columns = {offset: load(builder, weights, offset, WORDS) for offset in _OFFSETS}
                for row, source in enumerate(words_at):
                    everywhere = broadcast(builder, load(builder, advanced(source, loop.index, left_step), 0, I32))
                    for offset, column in columns.items():
                        total = _STEPS[like.dtype](builder, builder.load(sums[row, offset]), everywhere, column)
                        builder.store(total, sums[row, offset])
            return {key: builder.load(total) for key, total in sums.items()}

        def add_group(words_at: list[Any], weights_at: Any, words: Any) -> None:
            tails = [advanced(source, words, left_step) for source in words_at]
            starts = [broadcast(builder, load(builder, tail, 4, I32)) for tail in tails]
            sums = accumulate({(row, offset): starts[row] for row, offset in keys}, words_at, weights_at, words)
            scales_at = advanced(weights_at, words, right_step)
            column_scales = {offset: load(builder, scales_at, offset, FLOATS) for offset in _OFFSETS}
            for row, target in enumerate(addresses(out, out_rows, out_stride)):
                row_scale = broadcast(builder, load(builder, tails[row], 0, F32))
                for offset in _OFFSETS:
                    product = builder.fmul(_int8_sum_as_float(builder, sums[row, offset]), column_scales[offset])
                    total = _float32_step(builder, load(builder, target, offset, FLOATS), product, row_scale)
                    store(builder, total, target, offset)

        sources = addresses(left, left_rows, left_stride)
        keys = [(row, offset) for row in range(ROWS) for offset in _OFFSETS]
        if like.dtype != types.int8:
            targets = addresses(out, out_rows, out_stride)
            initial = {(row, offset): load(builder, targets[row], offset, FLOATS) for row, offset in keys}
            for (row, offset), total in accumulate(initial, sources, right, steps).items():
                store(builder, total, targets[row], offset)
        elif HAS_VNNI:
            add_group(sources, right, builder.sub(steps, I64(1)))
        else:
            words = GROUP // 4
            with for_range(builder, builder.udiv(steps, I64(words + 1))) as group:
                words_at = [advanced(source, group.index, I64(GROUP + TAIL)) for source in sources]
                add_group(words_at, advanced(right, builder.mul(group.index, I64(words + 1)), right_step), I64(words))

    return types.void(like, *[types.int64] * 10), generate
