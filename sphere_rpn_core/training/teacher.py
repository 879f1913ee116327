"""What a pretrained image model sees in each patch of the training images. It is needed only while training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize
from tqdm import tqdm

from ..data.dataset import Dataset
from ..errors import InputError
from ..util.arrays import Array
from ..util.distributed import ProcessGroup
from ..vision.dinov2 import COLOR_DEVIATION, COLOR_MEAN, TAPS
from ..vision.image_model import Features, patch_grid

_ROWS = 24
_COLUMNS = 32  # patches of an image
PATCHES = _ROWS * _COLUMNS
FEATURES = 64
_FITTED_ON = 48  # images, from which the principal components are taken


def patch_of_pixels(height: int, width: int) -> Array:
    """(height * width,) from 0 to PATCHES."""
    v, u = np.indices((height, width), np.int32).reshape(2, -1)
    return np.asarray(v * _ROWS // height * _COLUMNS + u * _COLUMNS // width)


class Teacher:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        """`name` is a DINOv2 model on the Hugging Face hub, or a folder that holds one."""
        from transformers import AutoModel

        try:
            model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"the teacher {name} cannot be loaded: {str(error).splitlines()[0]}") from error
        if not model.config.model_type.startswith("dinov2"):
            raise InputError(f"the teacher must be a DINOv2 model, and {name} is {model.config.model_type}")
        self._model = model.to(device, dtype).eval()

    def teacher_features(self, datasets: Sequence[Dataset], group: ProcessGroup) -> Tensor:
        """(scans * PATCHES, FEATURES) unit vectors, for the scans of all `datasets` in turn."""
        scans = [(dataset, index) for dataset in datasets for index in range(len(dataset))]
        few = scans[:: len(scans) // _FITTED_ON + 1][group.rank :: group.size]
        parts = group.gather([self._last_layer(dataset.picture(index)) for dataset, index in few])
        seen = torch.cat([features for part in parts for features in part])
        variance, axes = torch.linalg.eigh(seen.T.cov())
        # Half whitened, or the few strongest components would be all that is learnt.
        mean = seen.mean(0)
        axes = axes[:, -FEATURES:] * variance[-FEATURES:].clamp(min=1e-6) ** -0.25
        share = tqdm(scans[group.rank :: group.size], "asking the teacher", disable=None, leave=False)
        parts = group.gather([normalize((self._last_layer(d.picture(i)) - mean) @ axes).half() for d, i in share])
        return torch.cat([parts[number % group.size][number // group.size] for number in range(len(scans))])

    @torch.no_grad()
    def features(self, pixels: Array) -> Features:
        """As the image model's, from layers that lie as far from the last."""
        rows, columns = patch_grid(*pixels.shape[:2])
        layers = self._model(self._input(pixels, rows, columns), output_hidden_states=True).hidden_states
        taps = [self._model.layernorm(layers[tap][0]).cpu() for tap in TAPS]
        patches = torch.cat([tap[-rows * columns :] for tap in taps], 1)
        return Features(patches.view(rows, columns, -1), taps[-1][0].clone())

    @torch.no_grad()
    def _last_layer(self, picture: Array) -> Tensor:
        """(PATCHES, the model's width)"""
        tokens: Tensor = self._model(self._input(picture, _ROWS, _COLUMNS)).last_hidden_state
        return tokens[0, -PATCHES:].float().cpu()

    def _input(self, picture: Array, rows: int, columns: int) -> Tensor:
        """For so many patches, from (height, width, 3) uint8."""
        side = self._model.config.patch_size
        pixels = (torch.from_numpy(picture.copy()) / 255 - torch.tensor(COLOR_MEAN)) / torch.tensor(COLOR_DEVIATION)
        resized: Tensor = interpolate(
            pixels.permute(2, 0, 1)[None], (rows * side, columns * side), mode="bilinear", antialias=True
        )
        return resized.to(self._model.device, self._model.dtype)
