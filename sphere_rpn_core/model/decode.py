"""From the network's predictions to objects: suppression, the top 100, and the merge with the semantics (section 4.1).

Nothing here waits for the device or depends on a count, so that a GPU can record it.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..sparse.engine import TorchEngine
from ..sparse.grid import Grid, MergeRule, Spheres, Voxels
from .architecture import Architecture
from .network import Prediction

NMS_IOU = 0.25
PROPOSALS = 100
CANDIDATES = 4096  # for each scan, the best locations that suppression looks at
SOFT_MERGE = MergeRule(reach=1.2, min_probability=0.15, sharpness=4.0)
PAPER_MERGE = MergeRule(reach=1.0, min_probability=0.5, sharpness=0.0)
WELL_SEEN = 0.08  # square metres; an object that shows less loses score


class Decoded(NamedTuple):
    """Tensors on the device, and arrays once on the host."""

    spheres: Any  # (scans, PROPOSALS, 4)
    score: Any  # (scans, PROPOSALS); negative for padding
    label: Any  # (scans, PROPOSALS)
    scan: Any  # (V,)
    owner: Any  # (V,) index into its scan's spheres, or -1
    semantic: Any  # (V,)
    position: Any  # (V, 3)
    voxel_of_point: Any  # (N,)


def decode(shape: Architecture, engine: TorchEngine, grid: Grid, predicted: Prediction) -> Decoded:
    candidates = _candidates(predicted, grid.scans)
    spheres = candidates.take(engine.suppress(candidates, NMS_IOU, PROPOSALS))
    probability, semantic = engine.classify(predicted.semantic, hard=not shape.class_head)
    position = grid.positions()
    voxels = Voxels(grid.cells[0][:, 0], position, position + predicted.vote, probability)
    if shape.class_head:
        merged = engine.merge(voxels, spheres, SOFT_MERGE)
        spheres = spheres._replace(score=_rescore(spheres.score, merged.tally, shape.voxel_size))
    else:
        majority = engine.count_classes(voxels, spheres)[..., : len(shape.object_classes)].argmax(2)
        spheres = spheres._replace(label=majority)
        merged = engine.merge(voxels, spheres, PAPER_MERGE)
    return Decoded(*spheres, voxels.scan, merged.owner, semantic, position, grid.voxel_of_point)


def _candidates(predicted: Prediction, scans: int) -> Spheres:
    logit, label = pad(predicted.logits, (0, 0, 0, 1)).max(
        1
    )  # one spare row, so that an empty cloud is no special case
    mine = pad(predicted.scan, (0, 1), value=-1) == torch.arange(scans, device=logit.device)[:, None]
    score, rows = torch.where(mine, logit.sigmoid(), -1.0).topk(min(CANDIDATES, len(logit)))
    return Spheres(pad(predicted.spheres, (0, 0, 0, 1))[rows], score, label[rows])


def _rescore(score: Tensor, tally: Tensor, voxel_size: float) -> Tensor:
    """Lowers the score of a sphere whose voxels doubt its class, went to another sphere, or are few."""
    voxels, probability, won, claimed = tally.unbind(2)
    agreement, kept = probability / voxels.clamp(min=1), won / claimed.clamp(min=1e-12)
    seen = (voxels * (voxel_size**2 / WELL_SEEN)).clamp(max=1)
    return torch.where(score < 0, score, (score.clamp(min=0) * agreement * kept * seen).sqrt())
