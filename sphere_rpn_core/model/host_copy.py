"""Carries a grid and the network's prediction from the device to the host, through `engine.run`."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..sparse.grid import Grid
from ..util.arrays import Array
from .architecture import Architecture
from .network import Prediction


def flattened(grid: Grid, predicted: Prediction) -> list[Tensor]:
    return [*predicted, grid.voxel_of_point, grid.moments, *grid.cells, *grid.parents]


def restored(config: Architecture, scans: int, arrays: Sequence[Array]) -> tuple[Grid, Prediction]:
    """The inverse of `flattened`, without the rows that pad the voxels on a GPU."""
    tensors = map(torch.from_numpy, arrays)
    predicted = Prediction(*(next(tensors) for _ in Prediction._fields))
    voxel_of_point = next(tensors)
    moments = next(tensors)
    cells = [next(tensors) for _ in range(config.levels)]
    parents = list(tensors)

    voxels = int(torch.count_nonzero(cells[0][:, 0] >= 0))
    cells[0] = cells[0][:voxels]
    parents[0] = parents[0][:voxels]
    grid = Grid(config.voxel_size, scans, voxel_of_point, moments[:voxels], cells, parents)
    return grid, predicted._replace(semantic=predicted.semantic[:voxels], vote=predicted.vote[:voxels])
