"""The few vector instructions behind the convolution, written as LLVM IR for whichever processor runs this.

Numba's own vectoriser does not keep a tile of sums in registers. Features are float32 arrays, or uint16 arrays that
hold bfloat16. A "word" is 32 bits of them: one channel or two. Addresses are plain integers.
"""

from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import for_range, get_or_insert_function
from numba.extending import intrinsic

CPU_FEATURES = (numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()).split(",")
HAS_BFLOAT16 = "+avx512bf16" in CPU_FEATURES
# Lanes in a register, and a tile of rows by columns that leaves a few registers free: of 32, of 16, and of Arm's 32.
if "+avx512f" in CPU_FEATURES:
    LANES, ROWS, COLUMNS = 16, 8, 32
elif "+avx2" in CPU_FEATURES:
    LANES, ROWS, COLUMNS = 8, 4, 16
else:
    LANES, ROWS, COLUMNS = 4, 4, 16

_I16 = ir.IntType(16)
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_F32 = ir.FloatType()
_FLOATS, _WORDS, _HALVES = (ir.VectorType(element, LANES) for element in (_F32, _I32, _I16))


def _at(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    base = builder.inttoptr(address, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(base, [_I64(offset)]), kind.as_pointer())


def _load(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    return builder.load(_at(builder, address, offset, kind), align=2)


def _store(builder: Any, value: Any, address: Any, offset: int) -> None:
    builder.store(value, _at(builder, address, offset, value.type), align=2)


def _splat(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _multiply_add(builder: Any, total: Any, left: Any, right: Any, half: bool) -> Any:
    if half:
        signature = ir.FunctionType(_FLOATS, [_FLOATS, _WORDS, _WORDS])
        dot = get_or_insert_function(builder.module, signature, "llvm.x86.avx512bf16.dpbf16ps.512")
        return builder.call(dot, [total, left, right])
    product = builder.fmul(builder.bitcast(left, _FLOATS), builder.bitcast(right, _FLOATS), flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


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
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, left_rows, left_stride, left_step, right, right_step, steps, out, out_rows, out_stride = arguments[1:]

        def addresses(base: Any, rows: Any, stride: Any) -> list[Any]:
            indices = (builder.sext(_load(builder, rows, 4 * row, _I32), _I64) for row in range(ROWS))
            return [builder.add(base, builder.mul(index, stride)) for index in indices]

        sources = addresses(left, left_rows, left_stride)
        targets = addresses(out, out_rows, out_stride)
        offsets = range(0, 4 * COLUMNS, 4 * LANES)
        sums = {}
        for row, target in enumerate(targets):
            for offset in offsets:
                with builder.goto_entry_block():
                    sums[row, offset] = builder.alloca(_FLOATS)
                builder.store(_load(builder, target, offset, _FLOATS), sums[row, offset])
        with for_range(builder, steps) as loop:
            weights = builder.add(right, builder.mul(loop.index, right_step))
            columns = {offset: _load(builder, weights, offset, _WORDS) for offset in offsets}
            along = builder.mul(loop.index, left_step)
            for row, source in enumerate(sources):
                word = builder.load(
                    builder.bitcast(builder.gep(_at(builder, source, 0, ir.IntType(8)), [along]), _I32.as_pointer()),
                    align=2,
                )
                first = builder.insert_element(ir.Constant(_WORDS, None), word, _I32(0))
                everywhere = builder.shuffle_vector(first, first, _splat(_WORDS, 0))
                for offset, column in columns.items():
                    total = builder.load(sums[row, offset])
                    builder.store(
                        _multiply_add(builder, total, everywhere, column, like.dtype == types.uint16), sums[row, offset]
                    )
        for (row, offset), total in sums.items():
            _store(builder, builder.load(total), targets[row], offset)

    return types.void(like, *[types.int64] * 10), generate


@intrinsic
def finish(_: Any, like: Any, sums: Any, bias: Any, residual: Any, lowest: Any, out: Any) -> Any:
    """out[:COLUMNS] = max(sums + bias + residual, lowest), and clears the sums. `residual` may be address 0."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        sums, bias, residual, lowest, out = arguments[1:]
        half = like.dtype == types.uint16
        sixteen = _splat(_WORDS, 16)
        first = builder.insert_element(ir.Constant(_FLOATS, None), lowest, _I32(0))
        floor = builder.shuffle_vector(first, first, _splat(_WORDS, 0))
        for column in range(0, COLUMNS, LANES):
            total = builder.fadd(_load(builder, sums, 4 * column, _FLOATS), _load(builder, bias, 4 * column, _FLOATS))
            before = builder.block
            with builder.if_then(builder.icmp_signed("!=", residual, _I64(0))):
                if half:
                    wide = builder.shl(builder.zext(_load(builder, residual, 2 * column, _HALVES), _WORDS), sixteen)
                    added = builder.fadd(total, builder.bitcast(wide, _FLOATS))
                else:
                    added = builder.fadd(total, _load(builder, residual, 4 * column, _FLOATS))
                inside = builder.block
            value = builder.phi(_FLOATS)
            value.add_incoming(total, before)
            value.add_incoming(added, inside)
            value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
            if half:
                rounded = builder.add(builder.bitcast(value, _WORDS), _splat(_WORDS, 0x8000))
                value = builder.trunc(builder.lshr(rounded, sixteen), _HALVES)
            _store(builder, value, out, (2 if half else 4) * column)
            _store(builder, _splat(_FLOATS, 0.0), sums, 4 * column)

    return types.void(like, types.int64, types.int64, types.int64, types.float32, types.int64), generate


@intrinsic
def words_from_rows(_: Any, like: Any, first: Any, second: Any, channels: Any, out: Any) -> Any:
    """One word for each channel: a copy of row `first` in float32, or rows `first` and `second` paired in bfloat16."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        first, second, channels, out = arguments[1:]
        with for_range(builder, builder.udiv(channels, _I64(LANES))) as loop:

            def lanes(address: Any, size: int) -> Any:
                return builder.add(address, builder.mul(loop.index, _I64(size * LANES)))

            if like.dtype == types.uint16:
                low, high = (builder.zext(_load(builder, lanes(row, 2), 0, _HALVES), _WORDS) for row in (first, second))
                words = builder.or_(low, builder.shl(high, _splat(_WORDS, 16)))
            else:
                words = _load(builder, lanes(first, 4), 0, _WORDS)
            _store(builder, words, lanes(out, 4), 0)

    return types.void(like, *[types.int64] * 4), generate


@intrinsic
def add_row(_: Any, sums: Any, row: Any, values: Any) -> Any:
    """Adds a tuple of float32 to a row of the flat float64 array `sums`, as one vector."""

    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), len(values))
        vector = ir.Constant(ir.VectorType(_F32, len(values)), None)
        for lane in range(len(values)):
            vector = builder.insert_element(vector, builder.extract_value(arguments[2], lane), _I32(lane))
        data = context.make_array(sums)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, kind.as_pointer()), [arguments[1]])
        builder.store(builder.fadd(builder.load(address, align=8), builder.fpext(vector, kind)), address, align=8)

    return types.void(sums, types.int64, values), generate
