"""The `spconv` engine: the peer in benchmarks. spconv does the neighbor search and the convolutions.

Voxelising, NMS and merge are those of this package's fastest engine on the device, so that a comparison
shows only what differs.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import spconv.pytorch as spconv
import torch
from torch import Tensor

from .choose import choose_engine, engines_for
from .engine import TorchEngine, morton_keys
from .grid import Filter, Grid, Kind, Merged, MergeRule, Scan, Spheres, Voxels


@dataclass
class _Levels:
    """spconv's view of a grid."""

    indices: list[Tensor]
    shape: list[int]
    shared: dict[str, Any] = field(default_factory=dict)  # its neighbor lists, which layers of one level share
    # For each level, the rows as its down convolution orders them: their indices, and the grid's row for each.
    own_order: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)


class SpconvEngine(TorchEngine):
    name = "spconv"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        super().__init__(device, low_precision)
        self._helper = choose_engine(engines_for(device)[0], str(device))
        # On several CPU threads its sums race and come out wrong. Only a benchmark allows that, for its best time.
        self.allow_races = False
        if device.type == "cpu":
            spconv.ops.get_current_stream = lambda: 0  # its backward pass asks for a CUDA stream even here

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        return self._helper.grid(scans, voxel_size, levels)

    def classify(self, logits: Tensor, hard: bool) -> tuple[Tensor, Tensor]:
        return self._helper.classify(logits, hard)

    def nms(self, candidates: Spheres, max_iou: float, keep: int) -> Tensor:
        return self._helper.nms(candidates, max_iou, keep)

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        return self._helper.count_classes(voxels, spheres)

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        return self._helper.merge(voxels, spheres, rule)

    def pack(self, weight: Tensor) -> Tensor:
        """(out, x, y, z, in), as spconv keeps it."""
        side = round(len(weight) ** (1 / 3))
        return torch.unflatten(weight.to(self.dtype).permute(2, 0, 1), 1, (side,) * 3).contiguous()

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
        out = self._convolve(features, grid, level, kind, weights.weight, training=False).add_(weights.bias)
        if residual is not None:
            out += residual
        return out.relu_() if relu else out

    def trainable_conv(self, features: Tensor, grid: Grid, level: int, kind: Kind, weight: Tensor) -> Tensor:
        if self.device.type == "cpu" and not self.allow_races:
            torch.set_num_threads(1)  # for good, since the backward pass runs later
        packed = self.pack(weight.unflatten(0, (-1, features.shape[1])))
        return self._convolve(features, grid, level, kind, packed, training=True)

    def _convolve(self, features: Tensor, grid: Grid, level: int, kind: Kind, weight: Tensor, training: bool) -> Tensor:
        if kind == "point" or len(features) == 0:
            return features @ weight[:, 0, 0, 0].T
        levels = self._levels(grid)
        source = level + {"down": -1, "up": 1}.get(kind, 0)
        if kind == "up" and source not in levels.own_order:  # an inverse convolution needs its forward one to have run
            blank = features.new_zeros(len(grid.cells[level]), 16)
            self._convolve(blank, grid, source, "down", weight.new_zeros(32, 2, 2, 2, 16), training)
        indices = levels.indices[source]
        if kind == "up":
            indices, rows = levels.own_order[source]
            features = features.index_select(0, rows)
        tensor = spconv.SparseConvTensor(
            features, indices, [side >> source for side in levels.shape], grid.scans, indice_dict=levels.shared
        )
        if kind == "down":
            levels.shared.pop(f"down{level}", None)
        key = f"same{level}" if kind == "same" else f"down{max(level, source)}"
        layer = _layer(kind, key, weight.shape[-1], len(weight))
        layer.weight = weight
        layer.training = training
        with self._threads():
            out = layer(tensor)
        layer.weight = None
        levels.shared = out.indice_dict
        if kind != "down":
            return out.features  # type: ignore[no-any-return]
        order = morton_keys(out.indices + self._corner(grid, level)).argsort()
        levels.own_order[level] = out.indices, order.argsort()
        return out.features.index_select(0, order)  # type: ignore[no-any-return]

    @staticmethod
    def _corner(grid: Grid, level: int) -> Tensor:
        """(4,) the cell that spconv sees as zero, since it takes no negative indices."""
        corner: Tensor = grid.cache["corner"]
        return corner << len(grid.parents) - level

    def _levels(self, grid: Grid) -> _Levels:
        if "spconv" not in grid.cache:
            top = grid.cells[-1]
            halvings = len(grid.parents)
            grid.cache["corner"] = top.amin(0) * top.new_tensor([0, 1, 1, 1])
            shape = ((top.amax(0) - grid.cache["corner"] + 1) << halvings)[1:].tolist()
            grid.cache["spconv"] = _Levels(
                [cells - self._corner(grid, level) for level, cells in enumerate(grid.cells)], shape
            )
        levels: _Levels = grid.cache["spconv"]
        return levels

    @contextmanager
    def _threads(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        if self.device.type == "cpu" and not self.allow_races:
            torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@cache
def _layer(kind: Kind, key: str, inputs: int, outputs: int) -> Any:
    """Holds a layer's settings. Its weight is a plain attribute, which each call sets."""
    if kind == "same":
        layer = spconv.SubMConv3d(inputs, outputs, 3, bias=False, indice_key=key)
    elif kind == "down":
        layer = spconv.SparseConv3d(inputs, outputs, 2, 2, bias=False, indice_key=key)
    else:
        layer = spconv.SparseInverseConv3d(inputs, outputs, 2, key, bias=False)
    del layer.weight
    return layer
