"""The `numba` engine, the default on a CPU. It uses as many threads as torch does."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from ..util.arrays import Array
from .cpu import conv, objects, quantize, tables, voxels
from .cpu.simd import COLUMNS, HAS_BFLOAT16
from .engine import TorchEngine, morton_keys
from .grid import Filter, Grid, Kind, Merged, MergeRule, Scan, Spheres, Voxels


def _array(tensor: Tensor) -> Array:
    tensor = tensor.detach().contiguous()
    return tensor.view(torch.int16).numpy().view(np.uint16) if tensor.dtype == torch.bfloat16 else tensor.numpy()


def _arrays(tensors: Sequence[Tensor]) -> tuple[Array, ...]:
    return tuple(map(_array, tensors))


class NumbaEngine(TorchEngine):
    name = "numba"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        super().__init__(device)
        self.dtype = torch.bfloat16 if low_precision and HAS_BFLOAT16 else torch.float32
        self.quantized = low_precision and quantize.AVAILABLE  # in inference only
        self._no_residual = _array(torch.empty(0, 1, dtype=self.dtype))
        self._follow_torch()

    @property
    def precision(self) -> str:
        return f"int8 and {super().precision}" if self.quantized else super().precision

    def _follow_torch(self) -> None:
        wanted = torch.get_num_threads()
        self._threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
        numba.set_num_threads(self._threads)  # it holds for the calling thread only
        if torch.get_num_threads() != wanted:  # starting Numba's pool resets the OpenMP limit that torch shares
            torch.set_num_threads(wanted)

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        self._follow_torch()
        voxel_of_point = np.empty(sum(len(scan.xyz) for scan in scans), np.int32)
        cells = []
        moments = []
        point = 0
        voxel = 0
        for index, (xyz, rgb, to_gravity) in enumerate(scans):
            rows = voxel_of_point[point : point + len(xyz)]
            pose = to_gravity / np.float32(voxel_size)
            keys, *found = voxels.sum_points(
                xyz, voxels.NO_COLOR if rgb is None else rgb, pose, index, rows, self._threads
            )
            own_cells, own_moments = voxels.put_in_order(keys.argsort(), keys, *found, rgb is not None, voxel, rows)
            cells.append(own_cells)
            moments.append(own_moments)
            point += len(xyz)
            voxel += len(own_cells)
        all_cells = [torch.from_numpy(np.concatenate(cells))]
        parents = []
        for _ in range(levels - 1):
            coarse, parent = tables.coarsen(all_cells[-1].numpy())
            all_cells.append(torch.from_numpy(coarse))
            parents.append(torch.from_numpy(parent))
        means = torch.from_numpy(np.concatenate(moments))
        return Grid(voxel_size, len(scans), torch.from_numpy(voxel_of_point), means, all_cells, parents)

    def _table(self, grid: Grid, level: int, kind: Kind) -> Tensor:
        cells = grid.cells[level].numpy()
        if kind == "point":
            return super()._table(grid, level, kind)
        if kind != "same":
            child = level - (kind == "down")
            table = tables.family(grid.cells[child].numpy(), grid.parents[child].numpy(), len(cells), kind == "down")
        elif level == len(grid.parents):
            table = tables.neighbors_by_search(morton_keys(grid.cells[level]).numpy(), cells)
        else:
            above = self.table(grid, level + 1, "same")
            children = self.table(grid, level + 1, "down")
            table = tables.neighbors(cells, grid.parents[level].numpy(), above.numpy(), children.numpy())
        return torch.from_numpy(table)

    def _pairs(self, grid: Grid, level: int, kind: Kind) -> Any:
        if (key := (level, kind, "pairs")) not in grid.cache:
            grid.cache[key] = conv.list_pairs(self.table(grid, level, kind).numpy(), self._threads)
        return grid.cache[key]

    def _pack_for_inference(self, weight: Tensor) -> Array:
        if self.quantized and quantize.is_worthwhile(*weight.shape[:2]):
            return quantize.quantized_weight(weight)
        return self.pack(weight)

    def pack(self, weight: Tensor) -> Array:
        offsets, inputs, outputs = weight.shape
        shape = (outputs // COLUMNS, offsets, inputs * self.dtype.itemsize // 4, COLUMNS)
        packed = torch.empty(shape, dtype=torch.int32).numpy().view(np.uint32)  # torch aligns to cache lines
        conv.pack(_array(weight.float()).view(np.uint32), self.dtype == torch.bfloat16, packed)
        return packed

    def conv(
        self,
        features: Tensor,
        grid: Grid,
        level: int,
        kind: Kind,
        weights: Filter,
        residual: Tensor | None = None,
        relu: bool = False,
    ) -> Tensor:
        out = torch.empty(len(grid.cells[level]), len(weights.bias), dtype=self.dtype)
        added = self._no_residual if residual is None else _array(residual)
        pairs = self._pairs(grid, level, kind)
        bias = weights.bias.numpy()
        x = _array(features)
        if weights.weight.dtype == np.int32:
            x = quantize.quantized_features(x)
        conv.convolve(x, *pairs, weights.weight, bias, added, relu, _array(out), self._threads)
        return out

    def weight_gradient(self, features: Tensor, gradient: Tensor, grid: Grid, level: int, kind: Kind) -> Tensor:
        pairs, counts = self._pairs(grid, level, kind)
        parts = torch.zeros(min(self._threads, len(pairs)), counts.shape[1], features.shape[1], gradient.shape[1])
        conv.weight_gradient(_array(features), _array(gradient), pairs, counts, parts.numpy())
        return (parts[0] if len(parts) == 1 else parts.sum(0)).flatten(0, 1)

    def classify(self, logits: Tensor, hard: bool) -> tuple[Tensor, Tensor]:
        if hard:
            return super().classify(logits, hard)
        label = torch.empty(len(logits), dtype=torch.uint8)
        objects.most_likely(_array(logits), label.numpy())
        return logits.softmax(1), label

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        counts = torch.zeros(self._threads, *spheres.score.shape, voxels.probability.shape[1])
        objects.count_classes(_arrays(voxels), _arrays(spheres), counts.numpy())
        return counts.sum(0)

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        instance = torch.empty(len(voxels.scan), dtype=torch.int32)
        statistics = torch.zeros(self._threads, *spheres.score.shape, 4, dtype=torch.float64)
        objects.merge(_arrays(voxels), _arrays(spheres), np.array(rule), instance.numpy(), statistics.numpy())
        return Merged(instance, statistics.sum(0).float())
