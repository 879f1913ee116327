"""DINOv2's vision transformer (Oquab et al.), written once over operations that torch and ONNX Runtime both provide."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

PATCH = 14  # pixels
PATCH_VALUES = PATCH * PATCH * 3
WIDTH = 384  # of the small model
LAYERS = 12
HEAD_WIDTH = 64  # of attention
NORM_EPSILON = 1e-6
TAPS = (-5, -3, -1)  # the layers whose outputs are the features, counted from the end
COLOR_MEAN = (0.485, 0.456, 0.406)  # of ImageNet, as the model expects
COLOR_DEVIATION = (0.229, 0.224, 0.225)


class Operations(Protocol):
    """On tokens (pictures, N, channels). The parameters are torch tensors, whatever the tokens are."""

    def linear(self, tokens: Any, weight: Tensor, bias: Tensor) -> Any: ...

    def norm(self, tokens: Any, weight: Tensor, bias: Tensor) -> Any: ...

    def attention(self, query: Any, key: Any, value: Any) -> Any: ...

    def gelu(self, tokens: Any) -> Any: ...

    def add(self, first: Any, second: Any) -> Any: ...


def transformer(ops: Operations, weights: Mapping[str, Tensor], patches: Any, embeddings: Any) -> list[Any]:
    """The tokens after each of the `TAPS`, from the results of `patch_tokens` and `token_embeddings`."""

    def parameters(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def scaled(name: str, scale: Tensor) -> tuple[Tensor, Tensor]:
        weight, bias = parameters(name)
        return weight * scale[:, None], bias * scale

    def attention(at: str, tokens: Any, scale: Tensor) -> Any:
        normed = ops.norm(tokens, *parameters(f"{at}.norm1"))
        parts = [ops.linear(normed, *parameters(f"{at}.attention.attention.{p}")) for p in ("query", "key", "value")]
        return ops.linear(ops.attention(*parts), *scaled(f"{at}.attention.output.dense", scale))

    def mlp(at: str, tokens: Any, scale: Tensor) -> Any:
        normed = ops.norm(tokens, *parameters(f"{at}.norm2"))
        hidden = ops.gelu(ops.linear(normed, *parameters(f"{at}.mlp.fc1")))
        return ops.linear(hidden, *scaled(f"{at}.mlp.fc2", scale))

    projection, bias = parameters("embeddings.patch_embeddings.projection")
    tokens = ops.linear(patches, projection.permute(0, 2, 3, 1).flatten(1), torch.zeros_like(bias))
    tokens = ops.add(embeddings, tokens)
    taps = []
    for layer in range(LAYERS):
        at = f"encoder.layer.{layer}"
        tokens = ops.add(tokens, attention(at, tokens, weights[f"{at}.layer_scale1.lambda1"]))
        tokens = ops.add(tokens, mlp(at, tokens, weights[f"{at}.layer_scale2.lambda1"]))
        if layer - LAYERS in TAPS:
            taps.append(ops.norm(tokens, *parameters("layernorm")))
    return taps


def patch_pixels(pixels: Tensor, rows: int, columns: int) -> Tensor:
    """(rows, columns, PATCH_VALUES) uint8 from (height, width, 3) uint8."""
    size = rows * PATCH, columns * PATCH
    resized = interpolate(pixels[None].permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    return resized.permute(0, 2, 3, 1).reshape(rows, PATCH, columns, PATCH * 3).transpose(1, 2).flatten(2)


def patch_tokens(patches: Tensor) -> Tensor:
    """(pictures, 1 + rows * columns, PATCH_VALUES) from a batch of `patch_pixels`. The class token's row is zero."""
    mean, deviation = _color_statistics(patches.device)
    return pad((patches.flatten(1, 2) - mean) / deviation, (0, 0, 1, 0))


@cache
def _color_statistics(device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return 255 * torch.tensor([COLOR_MEAN, COLOR_DEVIATION], device=device).repeat(1, PATCH * PATCH)


def token_embeddings(weights: Mapping[str, Tensor], rows: int, columns: int) -> Tensor:
    """(1, 1 + rows * columns, width): what is added to each token, whatever the picture shows."""
    positions = weights["embeddings.position_embeddings"]
    side = round((positions.shape[1] - 1) ** 0.5)
    grid = positions[:, 1:].reshape(1, side, side, -1).permute(0, 3, 1, 2)
    resized = interpolate(grid, (rows, columns), mode="bicubic").flatten(2).transpose(1, 2)
    class_token = weights["embeddings.cls_token"] + positions[:, :1]
    return torch.cat([class_token, resized + weights["embeddings.patch_embeddings.projection.bias"]], 1)
