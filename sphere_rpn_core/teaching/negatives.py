"""Makes the patch coder and the negatives that teaching needs, from the views that trained the picture's head."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..data.sample import UNLABELED
from ..vision import dinov2
from ..vision.storage import Negatives
from ..vision.taught import PatchCoder
from .views import Example

_CHANNELS = 2 * dinov2.WIDTH  # of the last two layers that are read; the first adds nothing here
_CODE = 256
_FITTED_ON = 30_000  # patches
_NEGATIVES = 6000


def coder_and_negatives(examples: Sequence[Example], vague: Tensor, seed: int) -> tuple[PatchCoder, Negatives]:
    """`vague` (256,) marks the labels that do not say what a thing is, such as clutter."""
    generator = torch.Generator().manual_seed(seed)
    patches = []
    labels = []
    for example in examples:
        features = example.features.patches.flatten(0, 1)
        rows = torch.randint(len(features), (_FITTED_ON // len(examples) + 1,), generator=generator)
        patches.append(features[rows, -_CHANNELS:])
        labels.append(_patch_labels(example)[rows])
    sample = torch.cat(patches).float()
    variance, axes = torch.linalg.eigh(sample.T.cov())
    coder = PatchCoder(sample.mean(0), axes[:, -_CODE:] * variance[-_CODE:].clamp(min=1e-6).rsqrt())
    kept = torch.randperm(len(sample), generator=generator)[:_NEGATIVES]
    return coder, Negatives(coder.codes(sample[kept]), ~vague[torch.cat(labels)[kept]])


def _patch_labels(example: Example) -> Tensor:
    """The label of some point in each patch."""
    patch = example.taps.patch.gather(1, example.taps.weight.argmax(1, keepdim=True))[:, 0].long()
    unlabeled = torch.full((example.shapes.shape[0] * example.shapes.shape[1],), UNLABELED)
    return unlabeled.index_copy(0, patch, example.label.long())
