"""8-bit integers for the heavy convolutions in inference, on x86 processors with AVX2 or better.

Each voxel's features get a scale of their own at each layer. So nothing is calibrated, any weights will do, and a
voxel's result does not depend on the rest of its batch. A weight has a scale for each offset and output channel.

Channels are quantized in groups. A group of features is its integers, its float32 scale, and the word from which its
sums start. The instructions want one operand unsigned, so weights are stored with a zero point, which that start takes
off again. With VNNI a whole row is one group. Without it, sums of 16 bits are twice as fast as those of 32: a group is
then GROUP channels, and the scales are chosen so that no input can make such a sum overflow.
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

AVAILABLE = ("+avx512bw" if LANES == 16 else "+avx2") in CPU_FEATURES
HAS_VNNI = ("+avx512vnni" if LANES == 16 else "+avxvnni") in CPU_FEATURES
GROUP = 32
TAIL = 8  # bytes after a group's integers
_WEIGHT_ZERO = 128 if HAS_VNNI else 64  # without VNNI, two products must fit 16 bits
_LARGEST_FEATURE = 127
# Without VNNI, a 16-bit sum takes 16 products. Its positive weights add up to at most this, and so do its negative
# ones; rounding adds up to 8. Then it holds any features up to 127 that are not negative, and any up to 63 that may be.
_LARGEST_WEIGHT_SUM = 32767 // _LARGEST_FEATURE - 8
_LARGEST_SIGNED_FEATURE = _LARGEST_FEATURE if HAS_VNNI else _LARGEST_FEATURE // 2
_TINY = 1e-20  # keeps the scale of a group of zeros from being zero


def is_worthwhile(offsets: int, inputs: int) -> bool:
    """The first layer and the heads keep floats: they are little work, and geometry passes straight through them."""
    return offsets > 1 and inputs % GROUP == 0


def quantized_weight(weight: Tensor) -> Array:
    """From (offsets, in, out) to int32 (panels, offsets, steps, COLUMNS). Steps are a group's words, then scales."""
    offsets, inputs, outputs = weight.shape
    groups = weight.reshape(-1, _group_size(inputs) // 4, 4, outputs)
    scale = groups.abs().amax((1, 2)) / (_WEIGHT_ZERO - 1)
    if not HAS_VNNI:
        by_sum = groups.unflatten(2, (2, 2))  # each half of a word goes to a sum of its own
        one_sign = (by_sum.abs().sum((1, 3)) + by_sum.sum((1, 3)).abs()) / 2  # the larger of the two signs' sums
        scale = torch.maximum(scale, one_sign.amax(1) / _LARGEST_WEIGHT_SUM)
    scale = scale.clamp(min=_TINY)[:, None]
    integers = (groups / scale[:, None]).round_().add_(_WEIGHT_ZERO).to(torch.uint8)
    words = integers.mT.contiguous().view(torch.int32).squeeze(3)
    with_scales = torch.cat([words, scale.view(torch.int32)], 1)
    panels = with_scales.view(offsets, -1, outputs // COLUMNS, COLUMNS).permute(2, 0, 1, 3)
    return panels.contiguous().numpy()  # torch aligns to cache lines


def quantized_features(features: Array) -> Array:
    rows, channels = features.shape
    groups = features.reshape(-1, _group_size(channels))
    out = np.empty((len(groups), groups.shape[1] + TAIL), np.int8)
    _quantize_rows(groups, out)
    return out.reshape(rows, channels // groups.shape[1] * out.shape[1])


def _group_size(channels: int) -> int:
    return channels if HAS_VNNI else GROUP


@parallel_kernel
def _quantize_rows(features: Array, out: Array) -> None:
    for row in prange(len(features)):
        source = np.int64(features.ctypes.data) + np.int64(row) * features.strides[0]
        _quantize_row(features, source, features.shape[1], np.int64(out.ctypes.data) + np.int64(row) * out.strides[0])


@intrinsic
def _quantize_row(_: Any, like: Any, source: Any, channels: Any, target: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        source, channels, target = arguments[1:]
        vectors = builder.udiv(channels, I64(LANES))

        def advanced(address: Any, steps: Any, bits: int) -> Any:
            return builder.add(address, builder.mul(steps, I64(LANES * bits // 8)))

        def features(step: Any) -> Any:
            return load_features(builder, like, advanced(source, step, like.dtype.bitwidth), 0)

        def reduced(operation: str, vector: Any) -> Any:
            return call(builder, f"llvm.vector.reduce.{operation}.v{LANES}i32", I32, builder.load(vector))

        # Without their signs, floats are ordered as their bits are.
        top = alloca_once_value(builder, builder.bitcast(broadcast(builder, F32(_TINY)), WORDS))
        signs = alloca_once_value(builder, splat(WORDS, 0))
        with for_range(builder, vectors) as loop:
            bits = builder.bitcast(features(loop.index), WORDS)
            magnitude = builder.and_(bits, splat(WORDS, 0x7FFFFFFF))
            builder.store(call(builder, f"llvm.smax.v{LANES}i32", WORDS, builder.load(top), magnitude), top)
            builder.store(builder.or_(builder.load(signs), bits), signs)
        any_negative = builder.icmp_signed("<", reduced("or", signs), I32(0))
        step = builder.select(any_negative, F32(1 / _LARGEST_SIGNED_FEATURE), F32(1 / _LARGEST_FEATURE))
        scale = builder.fmul(builder.bitcast(reduced("smax", top), F32), step)
        factor = broadcast(builder, builder.fdiv(F32(1), scale))

        total = alloca_once_value(builder, splat(WORDS, 0))
        with for_range(builder, vectors) as loop:
            rounded = call(builder, f"llvm.rint.v{LANES}f32", FLOATS, builder.fmul(features(loop.index), factor))
            integers = builder.fptosi(rounded, WORDS)
            builder.store(builder.add(builder.load(total), integers), total)
            narrow = builder.trunc(integers, ir.VectorType(ir.IntType(8), LANES))
            store(builder, narrow, advanced(target, loop.index, 8), 0)
        tail = advanced(target, vectors, 8)
        store(builder, scale, tail, 0)
        _store_start(builder, builder.mul(builder.load(total), splat(WORDS, -_WEIGHT_ZERO)), tail)

    return types.void(like, *[types.int64] * 3), generate


def _store_start(builder: Any, by_lane: Any, tail: Any) -> None:
    """Sums the lanes: into one word with VNNI, and else into its two halves, which take two channels in turn."""
    reduce = f"llvm.vector.reduce.add.v{LANES}i32"
    if HAS_VNNI:
        store(builder, call(builder, reduce, I32, by_lane), tail, 4)
        return
    for half in range(2):
        mask = ir.Constant(WORDS, [-1 if lane // 2 % 2 == half else 0 for lane in range(LANES)])
        total = call(builder, reduce, I32, builder.and_(by_lane, mask))
        store(builder, builder.trunc(total, ir.IntType(16)), tail, 4 + 2 * half)
