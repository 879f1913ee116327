"""From the network's predictions to objects: NMS, the top 100, and the merge with the semantics (section 4.1).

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
CANDIDATES = 4096  # for each scan, the best locations that NMS looks at
SOFT_MERGE = MergeRule(reach=1.2, min_probability=0.2, sharpness=3.0)
PAPER_MERGE = MergeRule(reach=1.0, min_probability=0.5, sharpness=0.0)
MIN_KEPT = 0.35  # of its claims, for a sphere to stay in the second round of the merge
WELL_SEEN = 0.08  # square metres; an object that shows less loses score
_UNCHANGED_RADIUS = 0.8  # metres; for NMS smaller spheres shrink and larger ones grow...
_RADIUS_FACTORS = (0.7, 1.25)  # ...by at most these


class Decoded(NamedTuple):
    """Tensors on the device, and arrays once on the host."""

    spheres: Any  # (scans, PROPOSALS, 4)
    score: Any  # (scans, PROPOSALS); negative for padding
    label: Any  # (scans, PROPOSALS)
    scan: Any  # (V,)
    instance: Any  # (V,) index into its scan's spheres, or -1
    semantic: Any  # (V,)
    position: Any  # (V, 3)
    voxel_of_point: Any  # (N,)
    opinions: Any  # (scans, candidates, 5 + box channels): score, label, sphere's center, box


def decode(config: Architecture, engine: TorchEngine, grid: Grid, predicted: Prediction) -> Decoded:
    candidates, rows = _candidates(predicted, grid.scans)
    compared = _by_size(candidates) if config.class_head else candidates
    spheres = candidates.take(engine.nms(compared, NMS_IOU, PROPOSALS))
    probability, semantic = engine.classify(predicted.semantic, hard=not config.class_head)
    position = grid.positions()
    voxels = Voxels(grid.cells[0][:, 0], position, position + predicted.vote, probability)
    spheres, instance = (_soft_merge if config.class_head else _paper_merge)(config, engine, voxels, spheres)
    opinions = _opinions(predicted, candidates, rows)
    return Decoded(*spheres, voxels.scan, instance, semantic, position, grid.voxel_of_point, opinions)


def _candidates(predicted: Prediction, scans: int) -> tuple[Spheres, Tensor]:
    """Each scan's best locations, and their rows."""
    logit, label = pad(predicted.logits, (0, 0, 0, 1)).max(1)  # a spare row, so that an empty cloud is no special case
    mine = pad(predicted.scan, (0, 1), value=-1) == torch.arange(scans, device=logit.device)[:, None]
    score, rows = torch.where(mine, logit.sigmoid(), -1.0).topk(min(CANDIDATES, len(logit)))
    return Spheres(pad(predicted.spheres, (0, 0, 0, 1))[rows], score, label[rows]), rows


def _opinions(predicted: Prediction, candidates: Spheres, rows: Tensor) -> Tensor:
    geometry, score, label = candidates
    columns = [score[..., None], label[..., None].float(), geometry[..., :3]]
    if predicted.boxes.shape[1]:
        columns.append(pad(predicted.boxes, (0, 0, 0, 1))[rows])
    return torch.cat(columns, 2)


def _by_size(spheres: Spheres) -> Spheres:
    """For NMS. The spheres of chairs that touch overlap much, and those of one large object's halves little."""
    center, radius = spheres.geometry.split([3, 1], 2)
    return spheres._replace(
        geometry=torch.cat([center, radius * (radius / _UNCHANGED_RADIUS).clamp(*_RADIUS_FACTORS)], 2)
    )


def _paper_merge(config: Architecture, engine: TorchEngine, voxels: Voxels, spheres: Spheres) -> tuple[Spheres, Tensor]:
    """A sphere takes the commonest object class inside it, and the voxels of that class that no better one took."""
    counts = engine.count_classes(voxels, spheres)
    for name in config.background_classes:
        counts[..., config.classes.index(name)] = -1
    spheres = spheres._replace(label=counts.argmax(2))
    return spheres, engine.merge(voxels, spheres, PAPER_MERGE).instance


def _soft_merge(config: Architecture, engine: TorchEngine, voxels: Voxels, spheres: Spheres) -> tuple[Spheres, Tensor]:
    """Two rounds. A sphere that loses most of its claims in the first is a duplicate, and gives up the rest.

    An object scores lower than its sphere if its voxels doubt its class, went to another sphere, or are few.
    """
    strength = torch.where(spheres.score < 0, spheres.score, spheres.score.square())
    for _ in range(2):
        instance, statistics = engine.merge(voxels, spheres._replace(score=strength), SOFT_MERGE)
        count, probability, won, claimed = statistics.unbind(2)
        agreement = probability / count.clamp(min=1)
        kept = won / claimed.clamp(min=1e-30)
        seen = (count * (config.voxel_size**2 / WELL_SEEN)).clamp(max=1)
        belief = spheres.score.clamp(min=0) * agreement * kept * seen
        strength = torch.where(kept < MIN_KEPT, -1.0, belief.square())
    return spheres._replace(score=torch.where(spheres.score < 0, spheres.score, belief.sqrt())), instance
