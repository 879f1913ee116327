"""The frozen image model: a picture goes in, and features for each of its patches come out."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from ..util.arrays import Array
from . import dinov2

PATCHES = 300  # to a picture, such as 15 x 20; the time grows a little faster than their number
CHANNELS = len(dinov2.TAPS) * dinov2.WIDTH
_MAX_ASPECT = 3.0  # a longer picture is squeezed


class Features(NamedTuple):
    patches: Tensor  # (..., rows, columns, CHANNELS); the last layer's come last
    scene: Tensor  # (..., dinov2.WIDTH) of the whole picture


class ImageModel:
    def __init__(self, path: Path, device: torch.device) -> None:
        weights = load_file(path)
        self.path = path
        self._run: Callable[[Tensor, Tensor], Tensor]
        if device.type == "cpu":
            from .onnx_runner import OnnxRunner

            self._run = OnnxRunner(weights)
        else:
            from .torch_runner import TorchRunner

            self._run = TorchRunner(weights, device)
        embedding_weights = {name: value.clone() for name, value in weights.items() if name.startswith("embeddings")}
        self._embeddings = lru_cache(8)(partial(dinov2.token_embeddings, embedding_weights))

    def features(self, pixels: Array) -> Features:
        """On the host, from an upright picture (height, width, 3) of uint8."""
        rows, columns = patch_grid(*pixels.shape[:2])
        patches = dinov2.patch_pixels(torch.from_numpy(np.require(pixels, None, ["C", "W"])), rows, columns)
        tokens = self._run(patches, self._embeddings(rows, columns))
        return Features(tokens[1:].view(rows, columns, CHANNELS), tokens[0, -dinov2.WIDTH :])


def patch_grid(height: int, width: int) -> tuple[int, int]:
    """Rows and columns of patches that are about square."""
    aspect = min(max(width / height, 1 / _MAX_ASPECT), _MAX_ASPECT)
    return round((PATCHES / aspect) ** 0.5), round((PATCHES * aspect) ** 0.5)
