"""What the network should predict for a labeled batch."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..geometry.spheres import MIN_RADIUS
from ..sparse.grid import Grid

IGNORED = -100


class Truth(NamedTuple):
    label: Tensor  # (V,) class of each voxel, or IGNORED
    instance: Tensor  # (V,) row of its object below, or -1
    spheres: Tensor  # (G, 4)
    scan: Tensor  # (G,)
    object_label: Tensor  # (G,)
    voxels: Tensor  # (G,) how many each object has


def ground_truth_spheres(points: Tensor, instance: Tensor, count: int) -> Tensor:
    """Equation 1: (count, 4), centered on the mean of each object's points and reaching the farthest."""
    centers = (
        points.new_zeros(count, 3).index_add_(0, instance, points) / torch.bincount(instance, minlength=count)[:, None]
    )
    reach = (points - centers[instance]).norm(dim=1)
    radii = points.new_full((count,), MIN_RADIUS).scatter_reduce_(0, instance, reach, "amax")
    return torch.cat([centers, radii[:, None]], 1)


def truth_of(grid: Grid, label: Tensor, instance: Tensor) -> Truth:
    """From each point's class (or IGNORED) and instance (positive within its scan, if it has one).

    Spheres are taken over voxels, so that the side of an object nearest to a camera does not outweigh the rest.
    """
    known = torch.nonzero((grid.voxel_of_point >= 0) & (label != IGNORED))[:, 0]
    representative = known.new_full((len(grid.moments),), -1).scatter_reduce_(
        0, grid.voxel_of_point[known].long(), known, "amax"
    )
    label = torch.where(representative >= 0, label[representative], IGNORED)
    in_object = torch.nonzero((representative >= 0) & (instance[representative] > 0))[:, 0]
    names = grid.cells[0][in_object, 0].long() << 32 | instance[representative[in_object]]
    names, rows, voxels = torch.unique(names, return_inverse=True, return_counts=True)
    spheres = ground_truth_spheres(grid.positions()[in_object], rows, len(names))
    row_of_voxel = torch.full_like(label, -1).index_copy_(0, in_object, rows)
    return Truth(
        label, row_of_voxel, spheres, names >> 32, torch.zeros_like(names).scatter_(0, rows, label[in_object]), voxels
    )
