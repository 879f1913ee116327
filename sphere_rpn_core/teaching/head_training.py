"""Trains the picture's head on features that were computed beforehand; the image model itself stays frozen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import one_hot
from tqdm import tqdm

from ..sparse.cpu.simd import HAS_BFLOAT16
from ..vision.head import NO_HEIGHT, PictureHead
from ..vision.image_model import Features
from ..vision.patches import Taps
from .views import Example

_BATCH = 16
_LEARNING_RATE = 0.003
_WEIGHT_DECAY = 0.1
_CHANNEL_DROPOUT = 0.25
_PATCH_DROPOUT = 0.1
_SCENE_DROPOUT = 0.5  # or the head learns the few rooms by heart
_UNKNOWN_FLOOR_SHARE = 0.2  # of the examples, whose floor is hidden...
_UNKNOWN_FLOOR_ERROR = 0.3  # ...and guessed with a deviation of this many metres
_KNOWN_FLOOR_ERROR = 0.03
_DEPTHLESS_SHARE = 0.1  # of the examples, whose depth is hidden, so that photographs are no world of their own
_LABEL_SMOOTHING = 0.05
_DICE_WEIGHT = 1.5
_DICE_MIN_POINTS = 20


class Batch(NamedTuple):
    """The arguments of the head."""

    features: Features
    shapes: Tensor
    taps: Taps
    height: Tensor
    floor_known: Tensor


def train_head(
    examples: Sequence[Example],
    classes: tuple[str, ...],
    epochs: int,
    seed: int,
    depthless_share: float = _DEPTHLESS_SHARE,
) -> PictureHead:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    head = PictureHead(classes, len(examples[0].features.scene)).train()
    batches = [rows for _ in range(epochs) for rows in _shuffled_batches(examples, rng)]
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, len(batches) + 1, pct_start=0.1)
    dtype = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
    for rows in tqdm(batches, "training the picture's head", disable=None, leave=False):
        chosen = [examples[row] for row in rows]
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
            logits = head(*_disturbed(batch_of(chosen, dtype), depthless_share))
        loss = _loss(logits.flatten(0, 1), torch.cat([example.label for example in chosen]).long())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return head.eval()


def batch_of(examples: Sequence[Example], dtype: torch.dtype) -> Batch:
    features, shapes, taps, height, floor_known, _ = zip(*examples, strict=True)
    return Batch(
        features=Features(*(torch.stack(part).to(dtype) for part in zip(*features, strict=True))),
        shapes=torch.stack(shapes),
        taps=Taps(*map(torch.stack, zip(*taps, strict=True))),
        height=torch.stack(height),
        floor_known=torch.tensor(floor_known, dtype=torch.float32),
    )


def _shuffled_batches(examples: Sequence[Example], rng: Generator) -> Iterator[list[int]]:
    """One epoch. The pictures of a batch have one size."""
    by_size: dict[torch.Size, list[int]] = defaultdict(list)
    for row in rng.permutation(len(examples)):
        size = examples[row].shapes.shape
        by_size[size].append(row)
        if len(by_size[size]) == _BATCH:
            yield by_size.pop(size)
    yield from by_size.values()


def _disturbed(batch: Batch, depthless_share: float) -> Batch:
    patches, scene = batch.features
    count, rows, columns, channels = patches.shape

    def kept(dropout: float, *size: int) -> Tensor:
        return ((torch.rand(size) > dropout) / (1 - dropout)).to(patches.dtype)

    patches.mul_(kept(_CHANNEL_DROPOUT, count, 1, 1, channels)).mul_(kept(_PATCH_DROPOUT, count, rows, columns, 1) > 0)
    scene.mul_(kept(_SCENE_DROPOUT, *scene.shape))

    floor_known = batch.floor_known * (torch.rand(count) > _UNKNOWN_FLOOR_SHARE)
    error = torch.randn(count) * torch.where(floor_known > 0, _KNOWN_FLOOR_ERROR, _UNKNOWN_FLOOR_ERROR)
    batch.shapes[..., 2] += error[:, None, None]
    has_depth = batch.shapes[..., 0].flatten(1).any(1) & (torch.rand(count) >= depthless_share)
    return batch._replace(
        shapes=batch.shapes * has_depth[:, None, None, None],
        height=torch.where(has_depth[:, None], batch.height + error[:, None], NO_HEIGHT),
        floor_known=floor_known * has_depth,
    )


def _loss(logits: Tensor, label: Tensor) -> Tensor:
    """Cross entropy, and a soft Dice loss that weighs every class in the batch alike, as mIoU does."""
    log_probability = logits.T.float().contiguous().log_softmax(0)  # classes first: torch is slow along a short axis
    truth = one_hot(label, logits.shape[1]).T.float()
    smoothed = (1 - _LABEL_SMOOTHING) * truth + _LABEL_SMOOTHING / len(truth)
    cross_entropy = -(smoothed * log_probability).sum(0).mean()
    probability = log_probability.exp()
    present = truth.sum(1)
    dice = 2 * (probability * truth).sum(1) / (probability.sum(1) + present + 1)
    return cross_entropy + _DICE_WEIGHT * ((1 - dice) * (present > _DICE_MIN_POINTS)).mean()
