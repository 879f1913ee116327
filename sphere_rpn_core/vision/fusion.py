"""Joins what the picture says of each voxel with what the sparse network says, before spheres become objects."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..model.architecture import Architecture
from ..model.decode import Decoded
from ..model.network import IMPOSSIBLE
from ..sparse.grid import Grid
from ..util.arrays import Array

_PICTURE_WEIGHT = 0.72  # of the log-probabilities; the points' is the rest
_MATCH_POWER = 0.4  # that weight falls with it for what is thinner than a patch, such as a wire chair
# Every class gets this share of a sphere's best score. So the picture can rename a sphere, and can make a door or a
# window of one that the points alone found nothing in.
_CLASS_CHANGE_SHARE = 0.3
_SPHERE_POWER = 0.35  # a new score is the old one to this power...
_VOXEL_POWER = 0.35  # ...times the voxels' probability to this one
_WELL_COVERED = 5.0  # patches; an object that fills fewer loses score
_COVERAGE_POWER = 0.25
_EPSILON = 1e-6


def fuse_semantics(points_logits: Tensor, picture_logits: Tensor, match: Tensor, columns: Tensor) -> Tensor:
    """(V, classes) log-probabilities. The picture knows the classes at `columns`; any other keeps its probability.

    `match` (V,) is as from `taps_of`.
    """
    fused = points_logits.T.contiguous().log_softmax(0)  # classes first: torch is slow along a short last axis
    shared = fused.index_select(0, columns)
    mixed = torch.lerp(shared, picture_logits.T, _PICTURE_WEIGHT * match**_MATCH_POWER).log_softmax(0)
    if len(columns) < len(fused):
        mixed += shared.logsumexp(0, keepdim=True)
    return fused.index_copy_(0, columns, mixed).T.contiguous()


def rescore_spheres(config: Architecture, grid: Grid, logits: Tensor, probability: Tensor, seen: Tensor) -> Tensor:
    """New `logits` (L, classes) for the locations, from the fused `probability` (S, classes) of the voxels `seen`."""
    support, is_seen = _mean_by_location(config, grid, probability, seen)
    score = logits.sigmoid()
    opened = torch.lerp(score, score.amax(1, keepdim=True), _CLASS_CHANGE_SHARE)
    rescored = (opened**_SPHERE_POWER * support**_VOXEL_POWER).logit(_EPSILON)
    return torch.where(is_seen & (logits > IMPOSSIBLE / 2), rescored, logits)


def doubt_specks(decoded: Decoded, seen: Array, coverage: Array) -> Decoded:
    """Lowers the score of objects too small in the picture for it to have recognised them.

    Such are the stray points beyond a window, which all take the class of the patch that they fall in.
    """
    slot = np.where(decoded.instance >= 0, decoded.scan * decoded.score.shape[1] + decoded.instance, decoded.score.size)

    def by_object(slots: Array, weights: Array | None = None) -> Array:
        return np.bincount(slots, weights, decoded.score.size + 1)[:-1].reshape(decoded.score.shape)

    seen_share = by_object(slot[seen]) / by_object(slot).clip(1)
    trust = (by_object(slot[seen], coverage) / _WELL_COVERED).clip(max=1) ** _COVERAGE_POWER
    return decoded._replace(score=decoded.score * (1 - seen_share * (1 - trust)))


def _mean_by_location(config: Architecture, grid: Grid, values: Tensor, voxels: Tensor) -> tuple[Tensor, Tensor]:
    """For each location, the mean of the `values` of those `voxels` that it holds, and (L, 1) whether it holds any."""
    counted = pad(values, (0, 1), value=1)
    rows = voxels
    sums = []
    for level in range(1, config.sphere_levels[-1] + 1):
        rows = grid.parents[level - 1][rows].long()
        if level in config.sphere_levels:
            sums.append(counted.new_zeros(len(grid.cells[level]), counted.shape[1]).index_add_(0, rows, counted))
    total, count = torch.cat(sums).split([values.shape[1], 1], 1)
    return total / count.clamp(min=1), count > 0
