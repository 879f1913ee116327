"""Runs the image model in torch, which is how it reaches a GPU."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..util.cuda_graph import recorded
from . import dinov2

_MAX_GRAPHS = 8  # one for each shape of picture


class TorchOperations:
    """`dinov2.Operations` that are carried out at once."""

    linear = staticmethod(functional.linear)
    gelu = staticmethod(functional.gelu)
    add = staticmethod(torch.add)

    @staticmethod
    def norm(tokens: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(tokens, weight.shape, weight, bias, dinov2.NORM_EPSILON)

    @staticmethod
    def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        heads = [part.unflatten(2, (-1, dinov2.HEAD_WIDTH)).transpose(1, 2) for part in (query, key, value)]
        return functional.scaled_dot_product_attention(heads[0], heads[1], heads[2]).transpose(1, 2).flatten(2)


class _Recording(NamedTuple):
    patches: Tensor
    embeddings: Tensor  # kept alive for the graph
    graph: torch.cuda.CUDAGraph
    tokens: Tensor


class TorchRunner:
    """On a GPU, a picture takes one upload, one CUDA graph and one download."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self._device = device
        self._program = _Program(weights, device)
        self._recordings: dict[torch.Size, _Recording] = {}

    def __call__(self, patches: Tensor, embeddings: Tensor) -> Tensor:
        """All taps' tokens (1 + rows * columns, channels), from `patch_pixels` and the `token_embeddings` for them."""
        if self._device.type != "cuda":
            return self._program(patches.to(self._device), embeddings.to(self._device)).cpu()
        with torch.cuda.device(self._device), torch.inference_mode():
            recording = self._recordings.pop(patches.shape, None) or self._record(patches, embeddings)
            self._recordings[patches.shape] = recording  # the last is the one used most recently
            if len(self._recordings) > _MAX_GRAPHS:
                del self._recordings[next(iter(self._recordings))]
            recording.patches.copy_(patches)
            recording.graph.replay()
            return recording.tokens.cpu()

    def _record(self, patches: Tensor, embeddings: Tensor) -> _Recording:
        inputs = patches.to(self._device), embeddings.to(self._device)
        return _Recording(*inputs, *recorded(partial(self._program, *inputs)))


class _Program:
    """`dinov2.Operations` that note their calls, so that parameters are prepared once. Tokens are numbers of values."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self._device = device
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._calls: list[tuple[Callable[..., Tensor], tuple[int, ...]]] = []
        self._taps = dinov2.transformer(self, weights, 0, 1)

    def __call__(self, patches: Tensor, embeddings: Tensor) -> Tensor:
        values = [dinov2.patch_tokens(patches[None]).to(self._dtype), embeddings.to(self._dtype)]
        for function, inputs in self._calls:
            values.append(function(*(values[number] for number in inputs)))
        return torch.cat([values[tap][0] for tap in self._taps], 1).float()

    def linear(self, tokens: int, weight: Tensor, bias: Tensor) -> int:
        return self._note(partial(TorchOperations.linear, **self._parameters(weight, bias)), tokens)

    def norm(self, tokens: int, weight: Tensor, bias: Tensor) -> int:
        return self._note(partial(TorchOperations.norm, **self._parameters(weight, bias)), tokens)

    def attention(self, query: int, key: int, value: int) -> int:
        return self._note(TorchOperations.attention, query, key, value)

    def gelu(self, tokens: int) -> int:
        return self._note(TorchOperations.gelu, tokens)

    def add(self, first: int, second: int) -> int:
        return self._note(TorchOperations.add, first, second)

    def _note(self, function: Callable[..., Tensor], *inputs: int) -> int:
        """Returns the number of the result, which follows the two inputs and the earlier results."""
        self._calls.append((function, inputs))
        return len(self._calls) + 1

    def _parameters(self, weight: Tensor, bias: Tensor) -> dict[str, Any]:
        return {"weight": weight.to(self._device, self._dtype), "bias": bias.to(self._device, self._dtype)}
