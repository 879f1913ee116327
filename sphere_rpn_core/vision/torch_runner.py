"""Runs the image model in torch, which is how it reaches a GPU."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import add
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import dinov2


class TorchRunner:
    """`dinov2.Operations` that record their calls, with the parameters on the device. Tokens are numbers of values."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self._device = device
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._calls: list[tuple[Callable[..., Tensor], tuple[int, ...]]] = []
        self._taps = dinov2.transformer(self, weights, 0, 1)

    def __call__(self, patches: Tensor, embeddings: Tensor) -> list[Tensor]:
        values = [self._on_device(patches), self._on_device(embeddings)]
        for function, inputs in self._calls:
            values.append(function(*(values[number] for number in inputs)))
        return [values[tap].float().cpu() for tap in self._taps]

    def linear(self, tokens: int, weight: Tensor, bias: Tensor) -> int:
        return self._record(partial(functional.linear, **self._parameters(weight, bias)), tokens)

    def norm(self, tokens: int, weight: Tensor, bias: Tensor) -> int:
        options = {"normalized_shape": weight.shape, "eps": dinov2.NORM_EPSILON, **self._parameters(weight, bias)}
        return self._record(partial(functional.layer_norm, **options), tokens)

    def attention(self, query: int, key: int, value: int) -> int:
        return self._record(_attention, query, key, value)

    def gelu(self, tokens: int) -> int:
        return self._record(functional.gelu, tokens)

    def add(self, first: int, second: int) -> int:
        return self._record(add, first, second)

    def _record(self, function: Callable[..., Tensor], *inputs: int) -> int:
        """Returns the number of the result, which follows the two inputs and the earlier results."""
        self._calls.append((function, inputs))
        return len(self._calls) + 1

    def _parameters(self, weight: Tensor, bias: Tensor) -> dict[str, Any]:
        return {"weight": self._on_device(weight), "bias": self._on_device(bias)}

    def _on_device(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._device, self._dtype)


def _attention(*parts: Tensor) -> Tensor:
    query, key, value = (part.unflatten(2, (-1, dinov2.HEAD_WIDTH)).transpose(1, 2) for part in parts)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
