"""Keeps what a network knew while it is fine-tuned (Li and Hoiem, "Learning without Forgetting").

A user labels a few classes, and calls the rest background or leaves it out. There, the network must go on answering as
the one that it started from does.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ..data.dataset import Dataset
from ..model.architecture import Architecture
from ..model.losses import assign_locations, is_among, losses
from ..model.network import Network, Prediction
from ..model.targets import IGNORED, Truth
from ..sparse.engine import TorchEngine
from ..sparse.grid import Grid

OUTPUT_RATE = 4  # times the learning rate, for the last optimizer: it has the output layers, where new classes begin
_SEMANTIC_WEIGHT = 4.0
_CLASS_WEIGHT = 4.0
_MIN_SCORE_SUM = 5.0  # a batch with fewer objects than this does not weigh them up


def hold_still(network: Network) -> None:
    """The backbone stays as it is, and the statistics of a few scans do not replace those of thousands."""
    network.backbone.requires_grad_(False)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.eval()


class Retention:
    def __init__(self, old: Network, engine: TorchEngine, datasets: Sequence[Dataset]) -> None:
        """`old`'s classes must be the first of the network that is trained."""
        self._old = old.fold(engine)
        self._engine = engine
        listed = {name for dataset in datasets for name in dataset.classes}
        self._unlisted = [name for name in old.config.classes if name not in listed]

    def losses(self, config: Architecture, grid: Grid, new: Prediction, truth: Truth) -> dict[str, Tensor]:
        """The usual terms, with the old answers where labels are missing, and one for how far `new` is from them."""
        with torch.no_grad():
            old: Prediction = self._old(self._engine, grid)
        old_label = old.semantic.argmax(1)
        hidden = is_among(truth.label, config, config.background_classes) & is_among(old_label, config, self._unlisted)
        free = hidden | (truth.label == IGNORED)
        truth = truth._replace(label=torch.where(free, old_label, truth.label))
        return losses(config, grid, new, truth) | {"retention": _drift(config, grid, new, old, truth, free)}


def _drift(config: Architecture, grid: Grid, new: Prediction, old: Prediction, truth: Truth, free: Tensor) -> Tensor:
    """At the voxels that are `free` (V,), and at the locations of which `truth` asks nothing."""
    added = len(config.classes) - old.semantic.shape[1]
    probability = pad(old.semantic[free].softmax(1), (0, added))
    divergence = torch.xlogy(probability, probability) - probability * new.semantic[free].log_softmax(1)
    vote = (new.vote[free] - old.vote[free]).norm(dim=1)
    per_voxel = (_SEMANTIC_WEIGHT * divergence.sum() + vote.sum()) / len(free)

    instance, counted = assign_locations(config, grid, truth)
    unasked = (instance < 0) & ~counted
    scores = pad(old.logits.sigmoid(), (0, added))
    error = binary_cross_entropy_with_logits(new.logits[unasked], scores[unasked], reduction="none")
    error = error * (new.logits[unasked].sigmoid() - scores[unasked]).abs()
    score = scores.amax(1)
    moved = (new.spheres - old.spheres).norm(dim=1) / old.spheres[:, 3] * unasked
    if old.boxes.shape[1]:  # users' labels seldom have boxes, so this holds everywhere
        moved = moved + (new.boxes - old.boxes).norm(dim=1) / 2
    per_location = (_CLASS_WEIGHT * error.sum() + (score * moved).sum()) / score.sum().clamp(min=_MIN_SCORE_SUM)
    loss: Tensor = per_voxel + per_location
    return loss
