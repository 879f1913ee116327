"""What the network should predict for a labeled batch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..geometry.spheres import bounding_sphere
from ..sparse.grid import Grid
from ..util.arrays import Array

IGNORED = -100
_NO_BOX = np.full((4, 4), np.nan)


class Truth(NamedTuple):
    label: Tensor  # (V,) class of each voxel, or IGNORED
    instance: Tensor  # (V,) row of its object below, or -1
    spheres: Tensor  # (G, 4)
    boxes: Tensor  # (G, 4, 4) as in `Sample.boxes`; NaN where the whole object is not known
    scan: Tensor  # (G,)
    object_label: Tensor  # (G,)
    voxels: Tensor  # (G,) how many each object has


def ground_truth_spheres(points: Tensor, instance: Tensor, count: int) -> Tensor:
    """(count, 4) from points (N, 3) and the object (N,) of each."""
    by_object = points[instance.argsort(stable=True)].cpu().split(instance.bincount(minlength=count).tolist() or 1)
    spheres = np.array([bounding_sphere(own.numpy()) for own in by_object[:count]])
    return points.new_tensor(spheres.reshape(-1, 4))


def truth_of(grid: Grid, label: Tensor, instance: Tensor, boxes: Sequence[Mapping[int, Array]]) -> Truth:
    """From each point's class (or IGNORED) and instance (positive within its scan, if any), and each scan's boxes.

    Spheres are taken over voxels, so that the side of an object nearest to a camera does not outweigh the rest.
    """
    known = torch.nonzero((grid.voxel_of_point >= 0) & (label != IGNORED))[:, 0]
    representative = known.new_full((len(grid.moments),), -1)
    representative.scatter_reduce_(0, grid.voxel_of_point[known].long(), known, "amax")
    voxel_label = torch.where(representative >= 0, label[representative], IGNORED)
    in_object = torch.nonzero((representative >= 0) & (instance[representative] > 0))[:, 0]
    keys = grid.cells[0][in_object, 0].long() << 32 | instance[representative[in_object]]
    keys, rows, voxels = torch.unique(keys, return_inverse=True, return_counts=True)
    spheres = ground_truth_spheres(grid.positions()[in_object], rows, len(keys))
    whole = np.array([boxes[key >> 32].get(key & 0xFFFFFFFF, _NO_BOX) for key in keys.tolist()])
    return Truth(
        label=voxel_label,
        instance=torch.full_like(voxel_label, -1).index_copy_(0, in_object, rows),
        spheres=spheres,
        boxes=spheres.new_tensor(whole.reshape(-1, 4, 4)),
        scan=keys >> 32,
        object_label=torch.zeros_like(keys).scatter_(0, rows, voxel_label[in_object]),
        voxels=voxels,
    )
