"""The gradients of a sparse convolution, from any engine's `conv` and `weight_gradient`."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .grid import OFFSETS, Filter, Grid, Kind

if TYPE_CHECKING:
    from .engine import TorchEngine

# The convolution that runs each kind backwards, and the levels from the output to the input.
_REVERSED: dict[Kind, tuple[Kind, int]] = {
    "same": ("same", 0),
    "point": ("point", 0),
    "down": ("up", -1),
    "up": ("down", 1),
}


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, engine: "TorchEngine", grid: Grid, level: int, kind: Kind
    ) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.where = engine, grid, level, kind
        return engine.conv(features, grid, level, kind, _unbiased(engine, weight.unflatten(0, (OFFSETS[kind], -1))))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight = ctx.saved_tensors
        engine, grid, level, kind = ctx.where
        gradient = gradient.contiguous()
        to_features = None
        if ctx.needs_input_grad[0]:
            transposed = weight.unflatten(0, (OFFSETS[kind], -1)).mT
            if kind == "same":
                transposed = transposed.flip(0)  # each offset becomes its opposite
            reversed_kind, shift = _REVERSED[kind]
            to_features = engine.conv(gradient, grid, level + shift, reversed_kind, _unbiased(engine, transposed))
        return to_features, engine.weight_gradient(features, gradient, grid, level, kind), None, None, None, None


def _unbiased(engine: "TorchEngine", weight: Tensor) -> Filter:
    return Filter(engine.pack(weight.detach()), weight.new_zeros(weight.shape[2], dtype=torch.float32))
