"""The one layer that the network is made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..sparse.engine import TorchEngine
from ..sparse.grid import OFFSETS, Filter, Grid, Kind


class Context(NamedTuple):
    """Where a pass through the network takes place."""

    engine: TorchEngine
    grid: Grid


class Conv(nn.Module):
    """Sparse convolution, then batch norm or a bias, then a residual, then ReLU."""

    def __init__(self, kind: Kind, inputs: int, outputs: int, relu: bool = True, norm: bool = True) -> None:
        super().__init__()
        self.kind = kind
        self.relu = relu
        self.weight = nn.Parameter(torch.empty(OFFSETS[kind] * inputs, outputs))
        self.norm = nn.BatchNorm1d(outputs, momentum=0.03) if norm else None
        self.bias = None if norm else nn.Parameter(torch.zeros(outputs))
        self._folded: Filter | None = None

    def fold(self, engine: TorchEngine) -> None:
        """Makes the layer one engine call, for inference."""
        weight: Tensor = self.weight.detach()
        bias: Tensor | None = self.bias
        if (norm := self.norm) is not None:
            assert norm.running_mean is not None and norm.running_var is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            weight = weight * scale
            bias = norm.bias - norm.running_mean * scale
        self._folded = engine.filter(weight, bias, self.kind)

    def forward(self, features: Tensor, context: Context, level: int, residual: Tensor | None = None) -> Tensor:
        if self._folded is not None and not self.training:
            return context.engine.conv(features, context.grid, level, self.kind, self._folded, residual, self.relu)
        out = context.engine.trainable_conv(features, context.grid, level, self.kind, self.weight)
        if self.norm is not None:
            out = self.norm(out)
        if self.bias is not None:
            out = out.float() + self.bias
        if residual is not None:
            out = out.add_(residual)
        return out.relu_() if self.relu else out


class Block(nn.Module):
    """ResNet's basic block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Conv("same", width, width)
        self.second = Conv("same", width, width)

    def forward(self, features: Tensor, context: Context, level: int) -> Tensor:
        out: Tensor = self.second(self.first(features, context, level), context, level, features)
        return out
