"""A loss that asks the pyramid to hold what the teacher saw. It says far more of a real scene than its labels do."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize, pad

from ..model.network import Network
from ..sparse.grid import Grid
from ..util.arrays import Array

_WEIGHT = 2.5
_EVERY = 12  # one point in so many is asked
_MEMORY = 0.97  # of the regression, from step to step


class Distillation:
    """Features are read out of P1 and P2 by a running least-squares fit, so there is no head to train or to store."""

    def __init__(self, network: Network, teacher_features: Tensor) -> None:
        self._teacher_features = teacher_features
        self._pyramid = list[Tensor]()
        self._moments = torch.zeros(())
        network.pyramid.register_forward_hook(self._keep)

    def _keep(self, _: nn.Module, __: object, pyramid: list[Tensor]) -> None:
        self._pyramid = pyramid

    def loss(self, grid: Grid, patch: Array) -> Tensor:
        """After the network has run on `grid`. `patch` (N,) is each point's row of the teacher's features, or -1."""
        rows = torch.from_numpy(patch[::_EVERY])
        voxel = grid.voxel_of_point[::_EVERY]
        asked = (rows >= 0) & (voxel.cpu() >= 0)
        device = voxel.device
        if not asked.any():
            return grid.moments.new_zeros(())
        cells, cell_of_point = grid.parents[0][voxel[asked]].unique(return_inverse=True)
        taught = self._teacher_features[rows[asked]].to(device, torch.float32)
        taught = normalize(taught.new_zeros(len(cells), taught.shape[1]).index_add_(0, cell_of_point, taught))
        fine = self._pyramid[1].index_select(0, cells)
        coarse = self._pyramid[2].index_select(0, grid.parents[1][cells])
        held = pad(torch.cat([fine, coarse], 1).float(), (0, 1), value=1)
        return _WEIGHT * (1 - cosine_similarity(held @ self._readout(held, taught), taught)).mean()

    @torch.no_grad()
    def _readout(self, held: Tensor, taught: Tensor) -> Tensor:
        self._moments = _MEMORY * self._moments + held.T @ torch.cat([held, taught], 1)
        own, shared = self._moments.split([held.shape[1], taught.shape[1]], 1)
        ridge = 1e-3 * own.diagonal().mean() * torch.eye(len(own), device=own.device)
        solution: Tensor = torch.linalg.solve(own + ridge, shared)
        return solution
