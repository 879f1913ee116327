"""Integers for the heavy convolutions in inference: 8 bits where the processor has VNNI, and else 16 with AVX2.

Each voxel's features get a scale of their own at each layer. So nothing is calibrated, any weights will do, and a
voxel's result does not depend on the rest of its batch. A weight has a scale for each offset and output channel.

A row of features is its integers, its float32 scale, and an int32 from which its sums start. VNNI wants one operand
unsigned, so 8-bit weights are stored with 128 added, and that start takes it off again.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range
from numba.extending import intrinsic
from torch import Tensor

from ...util.arrays import Array
from ...util.jit import parallel_kernel, prange
from .simd import (
    COLUMNS,
    CPU_FEATURES,
    F32,
    FLOATS,
    I32,
    I64,
    LANES,
    WORDS,
    broadcast,
    call,
    load_features,
    splat,
    store,
)


def _bits() -> int | None:
    vnni, multiply = ("+avx512vnni", "+avx512bw") if LANES == 16 else ("+avxvnni", "+avx2")
    if vnni in CPU_FEATURES:
        return 8
    return 16 if multiply in CPU_FEATURES else None


BITS = _bits()
_LARGEST = 127 if BITS == 8 else 2047
_MAX_INPUTS = 512  # so many products of 2047 and 2047 still fit an int32
_WEIGHT_ZERO = 128 if BITS == 8 else 0
_TAIL = 8  # bytes after a row's integers
_TINY = 1e-20  # keeps the scale of a row of zeros from being zero


def is_worthwhile(offsets: int, inputs: int) -> bool:
    """The first layer and the heads keep floats: they are little work, and geometry passes straight through them."""
    return offsets > 1 and 32 <= inputs <= _MAX_INPUTS


def quantized_weight(weight: Tensor) -> Array:
    """From (offsets, in, out) to int32 (panels, offsets, words + 1, COLUMNS), whose last words are the scales."""
    offsets, inputs, outputs = weight.shape
    integer, per_word = (torch.uint8, 4) if BITS == 8 else (torch.int16, 2)
    scale = weight.abs().amax(1, keepdim=True).clamp_(min=_TINY) / _LARGEST
    integers = (weight / scale).round_().add_(_WEIGHT_ZERO).to(integer)
    words = integers.view(offsets, inputs // per_word, per_word, outputs).mT.contiguous().view(torch.int32).squeeze(3)
    with_scales = torch.cat([words, scale.view(torch.int32)], 1)
    panels = with_scales.view(offsets, -1, outputs // COLUMNS, COLUMNS).permute(2, 0, 1, 3)
    return panels.contiguous().numpy()  # torch aligns to cache lines


def quantized_features(features: Array) -> Array:
    integer = np.dtype(np.int8 if BITS == 8 else np.int16)
    out = np.empty((len(features), features.shape[1] + _TAIL // integer.itemsize), integer)
    _quantize_rows(features, out)
    return out


@parallel_kernel
def _quantize_rows(features: Array, out: Array) -> None:
    for row in prange(len(features)):
        source = np.int64(features.ctypes.data) + np.int64(row) * features.strides[0]
        _quantize_row(features, source, features.shape[1], np.int64(out.ctypes.data) + np.int64(row) * out.strides[0])


@intrinsic
def _quantize_row(_: Any, like: Any, source: Any, channels: Any, target: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        source, channels, target = arguments[1:]
        assert BITS is not None
        vectors = builder.udiv(channels, I64(LANES))

        def advanced(address: Any, steps: Any, bits: int) -> Any:
            return builder.add(address, builder.mul(steps, I64(LANES * bits // 8)))

        def features(step: Any) -> Any:
            return load_features(builder, like, advanced(source, step, like.dtype.bitwidth), 0)

        # Without their signs, floats are ordered as their bits are.
        top = alloca_once_value(builder, builder.bitcast(broadcast(builder, F32(_TINY)), WORDS))
        with for_range(builder, vectors) as loop:
            magnitude = builder.and_(builder.bitcast(features(loop.index), WORDS), splat(WORDS, 0x7FFFFFFF))
            builder.store(call(builder, f"llvm.smax.v{LANES}i32", WORDS, builder.load(top), magnitude), top)
        largest = builder.bitcast(call(builder, f"llvm.vector.reduce.smax.v{LANES}i32", I32, builder.load(top)), F32)
        factor = broadcast(builder, builder.fdiv(F32(_LARGEST), largest))

        total = alloca_once_value(builder, splat(WORDS, 0))
        with for_range(builder, vectors) as loop:
            rounded = call(builder, f"llvm.rint.v{LANES}f32", FLOATS, builder.fmul(features(loop.index), factor))
            integers = builder.fptosi(rounded, WORDS)
            builder.store(builder.add(builder.load(total), integers), total)
            narrow = builder.trunc(integers, ir.VectorType(ir.IntType(BITS), LANES))
            store(builder, narrow, advanced(target, loop.index, BITS), 0)
        summed = call(builder, f"llvm.vector.reduce.add.v{LANES}i32", I32, builder.load(total))
        tail = advanced(target, vectors, BITS)
        store(builder, builder.fmul(largest, F32(1 / _LARGEST)), tail, 0)
        store(builder, builder.mul(summed, I32(-_WEIGHT_ZERO)), tail, 4)

    return types.void(like, *[types.int64] * 3), generate
