"""DINOv2's vision transformer (Oquab et al.), written once over operations that torch and ONNX Runtime both provide."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import interpolate

PATCH = 14  # pixels
PATCH_VALUES = PATCH * PATCH * 3
WIDTH = 384  # of the small model, like the next
HEADS = 6
NORM_EPSILON = 1e-6
TAPS = (7, 9, 11)  # the layers whose outputs are the features
COLOR_MEAN = (0.485, 0.456, 0.406)  # of ImageNet, as the model expects
COLOR_DEVIATION = (0.229, 0.224, 0.225)


class Operations(Protocol):
    """On tokens (1, N, channels). The parameters are torch tensors, whatever the tokens are."""

    def linear(self, tokens: Any, weight: Tensor, bias: Tensor) -> Any: ...

    def norm(self, tokens: Any, weight: Tensor, bias: Tensor) -> Any: ...

    def attention(self, query: Any, key: Any, value: Any) -> Any: ...

    def gelu(self, tokens: Any) -> Any: ...

    def add(self, first: Any, second: Any) -> Any: ...


def transformer(ops: Operations, weights: Mapping[str, Tensor], patches: Any, embeddings: Any) -> list[Any]:
    """The tokens after each of the `TAPS`, from the results of `patch_pixels` and `token_embeddings`."""

    def parameters(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def scaled(name: str, scale_name: str) -> tuple[Tensor, Tensor]:
        weight, bias = parameters(name)
        scale = weights[f"{scale_name}.lambda1"]
        return weight * scale[:, None], bias * scale

    projection, _ = parameters("embeddings.patch_embeddings.projection")
    tokens = ops.add(ops.linear(patches, projection.permute(0, 2, 3, 1).flatten(1), torch.zeros(WIDTH)), embeddings)
    taps = []
    for layer in range(max(TAPS) + 1):
        at = f"encoder.layer.{layer}"
        normed = ops.norm(tokens, *parameters(f"{at}.norm1"))
        parts = [ops.linear(normed, *parameters(f"{at}.attention.attention.{p}")) for p in ("query", "key", "value")]
        attended = ops.linear(ops.attention(*parts), *scaled(f"{at}.attention.output.dense", f"{at}.layer_scale1"))
        tokens = ops.add(tokens, attended)

        normed = ops.norm(tokens, *parameters(f"{at}.norm2"))
        hidden = ops.gelu(ops.linear(normed, *parameters(f"{at}.mlp.fc1")))
        tokens = ops.add(tokens, ops.linear(hidden, *scaled(f"{at}.mlp.fc2", f"{at}.layer_scale2")))
        if layer in TAPS:
            taps.append(ops.norm(tokens, *parameters("layernorm")))
    return taps


def patch_pixels(pixels: Tensor, rows: int, columns: int) -> Tensor:
    """(1, 1 + rows * columns, PATCH_VALUES) from (height, width, 3) uint8. The class token's row is zero."""
    size = rows * PATCH, columns * PATCH
    resized = interpolate(pixels[None].permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    patches = resized.permute(0, 2, 3, 1).reshape(rows, PATCH, columns, PATCH * 3).transpose(1, 2).flatten(2)
    mean = 255 * torch.tensor(COLOR_MEAN).repeat(PATCH * PATCH)
    deviation = 255 * torch.tensor(COLOR_DEVIATION).repeat(PATCH * PATCH)
    tokens = torch.zeros(1, 1 + rows * columns, PATCH_VALUES)
    tokens[0, 1:] = (patches.flatten(0, 1) - mean) / deviation
    return tokens


def token_embeddings(weights: Mapping[str, Tensor], rows: int, columns: int) -> Tensor:
    """(1, 1 + rows * columns, WIDTH): what is added to each token, whatever the picture shows."""
    positions = weights["embeddings.position_embeddings"]
    side = round((positions.shape[1] - 1) ** 0.5)
    grid = positions[:, 1:].reshape(1, side, side, WIDTH).permute(0, 3, 1, 2)
    resized = interpolate(grid, (rows, columns), mode="bicubic").flatten(2).transpose(1, 2)
    class_token = weights["embeddings.cls_token"] + positions[:, :1]
    return torch.cat([class_token, resized + weights["embeddings.patch_embeddings.projection.bias"]], 1)
