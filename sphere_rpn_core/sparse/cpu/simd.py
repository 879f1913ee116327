"""Vector instructions for the convolution, written as LLVM IR for whichever processor runs this.

Numba's own vectoriser does not keep a tile of sums in registers. Features are float32 arrays, or uint16 arrays that
hold bfloat16. A "word" is 32 bits of them: one channel or two. Addresses are plain integers.
"""

from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range, get_or_insert_function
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
I32 = ir.IntType(32)
I64 = ir.IntType(64)
F32 = ir.FloatType()
FLOATS, WORDS, _HALVES = (ir.VectorType(element, LANES) for element in (F32, I32, _I16))


def _at(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    base = builder.inttoptr(address, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(base, [I64(offset)]), kind.as_pointer())


def load(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    return builder.load(_at(builder, address, offset, kind), align=2)


def store(builder: Any, value: Any, address: Any, offset: int) -> None:
    builder.store(value, _at(builder, address, offset, value.type), align=2)


def splat(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


def broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, I32(0))
    return builder.shuffle_vector(first, first, splat(WORDS, 0))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """An intrinsic of LLVM."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, signature, name), arguments)


def load_features(builder: Any, like: Any, address: Any, channel: int) -> Any:
    """LANES channels as float32, from features of the type of the array `like`."""
    if like.dtype != types.uint16:
        return load(builder, address, 4 * channel, FLOATS)
    wide = builder.zext(load(builder, address, 2 * channel, _HALVES), WORDS)
    return builder.bitcast(builder.shl(wide, splat(WORDS, 16)), FLOATS)


@intrinsic
def finish(_: Any, like: Any, sums: Any, bias: Any, residual: Any, lowest: Any, out: Any) -> Any:
    """out[:COLUMNS] = max(sums + bias + residual, lowest), and clears the sums. `residual` may be address 0."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        sums, bias, residual, lowest, out = arguments[1:]
        half = like.dtype == types.uint16
        sixteen = splat(WORDS, 16)
        floor = broadcast(builder, lowest)
        for column in range(0, COLUMNS, LANES):
            total = builder.fadd(load(builder, sums, 4 * column, FLOATS), load(builder, bias, 4 * column, FLOATS))
            before = builder.block
            with builder.if_then(builder.icmp_signed("!=", residual, I64(0))):
                added = builder.fadd(total, load_features(builder, like, residual, column))
                inside = builder.block
            value = builder.phi(FLOATS)
            value.add_incoming(total, before)
            value.add_incoming(added, inside)
            value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
            if half:
                rounded = builder.add(builder.bitcast(value, WORDS), splat(WORDS, 0x8000))
                value = builder.trunc(builder.lshr(rounded, sixteen), _HALVES)
            store(builder, value, out, (2 if half else 4) * column)
            store(builder, splat(FLOATS, 0.0), sums, 4 * column)

    return types.void(like, types.int64, types.int64, types.int64, types.float32, types.int64), generate


@intrinsic
def words_from_rows(_: Any, like: Any, first: Any, second: Any, channels: Any, out: Any) -> Any:
    """One word for each channel: a copy of row `first` in float32, or rows `first` and `second` paired in bfloat16."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        first, second, channels, out = arguments[1:]
        with for_range(builder, builder.udiv(channels, I64(LANES))) as loop:

            def lanes(address: Any, size: int) -> Any:
                return builder.add(address, builder.mul(loop.index, I64(size * LANES)))

            if like.dtype == types.uint16:
                low, high = (builder.zext(load(builder, lanes(row, 2), 0, _HALVES), WORDS) for row in (first, second))
                words = builder.or_(low, builder.shl(high, splat(WORDS, 16)))
            else:
                words = load(builder, lanes(first, 4), 0, WORDS)
            store(builder, words, lanes(out, 4), 0)

    return types.void(like, *[types.int64] * 4), generate


@intrinsic
def list_present(_: Any, values: Any, length: Any, kept: Any, indices: Any) -> Any:
    """Copies the int32 `values` that are not negative to `kept`, and their places to `indices`. Returns how many."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        values, length, kept, indices = arguments
        count = alloca_once_value(builder, I64(0))

        def element(base: Any, index: Any) -> Any:
            return builder.add(base, builder.mul(index, I64(4)))

        def append(value: Any, index: Any, added: Any) -> None:
            store(builder, value, element(kept, builder.load(count)), 0)
            store(builder, index, element(indices, builder.load(count)), 0)
            builder.store(builder.add(builder.load(count), builder.zext(added, I64)), count)

        vectors = builder.udiv(length, I64(LANES)) if LANES == 16 else I64(0)
        if LANES == 16:  # only AVX-512 can compress a vector
            with for_range(builder, vectors) as loop:
                first = builder.mul(loop.index, I64(LANES))
                value = load(builder, element(values, first), 0, WORDS)
                index = builder.add(
                    broadcast(builder, builder.trunc(first, I32)), ir.Constant(WORDS, list(range(LANES)))
                )
                present = builder.icmp_signed(">=", value, splat(WORDS, 0))
                compress = "llvm.x86.avx512.mask.compress.v16i32"
                packed_value = call(builder, compress, WORDS, value, value, present)
                packed_index = call(builder, compress, WORDS, index, index, present)
                append(packed_value, packed_index, builder.ctpop(builder.bitcast(present, _I16)))
        with for_range(builder, length, start=builder.mul(vectors, I64(LANES))) as loop:
            value = load(builder, element(values, loop.index), 0, I32)
            append(value, builder.trunc(loop.index, I32), builder.icmp_signed(">=", value, I32(0)))
        return builder.load(count)

    return types.int64(*[types.int64] * 4), generate


@intrinsic
def add_row(_: Any, sums: Any, row: Any, values: Any) -> Any:
    """Adds a tuple of float32 to a row of the flat float64 array `sums`, as one vector."""

    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), len(values))
        vector = ir.Constant(ir.VectorType(F32, len(values)), None)
        for lane in range(len(values)):
            vector = builder.insert_element(vector, builder.extract_value(arguments[2], lane), I32(lane))
        data = context.make_array(sums)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, kind.as_pointer()), [arguments[1]])
        builder.store(builder.fadd(builder.load(address, align=8), builder.fpext(vector, kind)), address, align=8)

    return types.void(sums, types.int64, values), generate
