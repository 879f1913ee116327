"""The `torch` engine: the engine interface, and the one reference version of each operation.

Other engines derive from it and override what they do faster.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..util.arrays import Array
from .autograd import Convolution
from .cpu import objects
from .formulas import AXIS_BITS, HALF_EXTENT, claim, spread
from .grid import MOMENTS, OFFSETS, Filter, Grid, Kind, Merged, MergeRule, Scan, Spheres, Voxels

Step = Callable[[Grid], Sequence[Tensor]]
# Elements in the largest temporary tensor. A CPU wants it in its cache, and a GPU wants few launches.
_CPU_CHUNK = 1 << 22
_GPU_CHUNK = 1 << 26
_HALF_PRECISION_ROWS = 4096  # summed in one product; more could overflow float16


class DeviceLostError(RuntimeError):
    """A fatal CUDA error, after which only a new process can use the GPU."""


class TorchEngine:
    name = "torch"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        self.device = device
        self.dtype = torch.float16 if low_precision and device.type == "cuda" else torch.float32
        self.reason = "asked for by name"  # why this engine runs, for people to read
        self.on_device_lost: Callable[[Exception], None] = lambda error: None
        self._chunk = _CPU_CHUNK if device.type == "cpu" else _GPU_CHUNK
        self._shifts = torch.tensor([(0, *shift) for shift in product((-1, 0, 1), repeat=3)], device=device)

    def run(self, step: Step, scans: Sequence[Scan], voxel_size: float, levels: int) -> list[Array]:
        """`step(grid)` for inference, with its results on the host.

        An engine may record `step` once and replay it for as long as it lives. So it must be a lasting function or
        method, and must neither wait for the device nor depend on anything that changes, other than the grid.
        """
        return [result.cpu().numpy() for result in step(self.grid(scans, voxel_size, levels))]

    @property
    def precision(self) -> str:
        """Of the convolutions in inference."""
        return str(self.dtype).removeprefix("torch.")

    @contextmanager
    def watching_device(self) -> Iterator[None]:
        """Tells a fatal error of the device from one that costs a single call, and reports it."""
        try:
            yield
        except RuntimeError as error:
            if self._device_answers():
                raise
            self.on_device_lost(error)
            raise DeviceLostError(f"the {self.name} engine lost {self.device}: {error}") from error

    def synchronize(self) -> None:
        """Waits for the device."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def _device_answers(self) -> bool:
        """A full GPU does. After a fatal error, every call fails."""
        try:
            self.synchronize()
        except RuntimeError:
            return False
        return True

    # Voxels and their neighbors

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        rows = torch.cat([self._point_rows(scan, index, voxel_size) for index, scan in enumerate(scans)])
        valid = (rows[:, 1:4].abs() < HALF_EXTENT).all(1)
        cells = rows[valid, :4].int()
        values = rows[valid, 4:]
        all_cells = []
        memberships = []
        keys = morton_keys(cells)
        for _ in range(levels):
            unique, member_of = torch.unique(keys, return_inverse=True)
            keys = unique >> 3  # siblings differ in the last bit of each axis
            all_cells.append(cells.new_empty(len(unique), 4).index_copy_(0, member_of, cells))
            memberships.append(member_of.int())
            cells = torch.cat([all_cells[-1][:, :1], all_cells[-1][:, 1:] >> 1], 1)
        sums = values.new_zeros(len(all_cells[0]), MOMENTS + 1).index_add_(
            0, memberships[0], pad(values, (0, 1), value=1)
        )
        voxel_of_point = torch.full_like(valid, -1, dtype=torch.int32).masked_scatter_(valid, memberships[0])
        return Grid(voxel_size, len(scans), voxel_of_point, sums[:, :-1] / sums[:, -1:], all_cells, memberships[1:])

    def _point_rows(self, scan: Scan, index: int, voxel_size: float) -> Tensor:
        """(N, 4 + MOMENTS): each point's cell, and what it adds to the cell's moments."""
        xyz = torch.tensor(scan.xyz, device=self.device)
        pose = torch.tensor(scan.to_gravity / np.float32(voxel_size), device=self.device)
        place = xyz[:, :1] * pose[:, 0] + xyz[:, 1:2] * pose[:, 1] + xyz[:, 2:] * pose[:, 2] + pose[:, 3]
        place[(xyz == 0).all(1)] = torch.nan
        rgb = torch.zeros_like(xyz) if scan.rgb is None else torch.tensor(scan.rgb, device=self.device) / 255
        one = torch.ones_like(xyz[:, :1])
        brightness = rgb.mean(1, keepdim=True)
        return torch.cat(
            [one * index, place.floor(), place - place.floor(), rgb, brightness**2, one * (scan.rgb is not None)], 1
        )

    def table(self, grid: Grid, level: int, kind: Kind) -> Tensor:
        """(offsets, V) int32: the input row that each output row at `level` reads at each offset, or -1."""
        if (level, kind) not in grid.cache:
            grid.cache[level, kind] = self._table(grid, level, kind)
        table: Tensor = grid.cache[level, kind]
        return table

    def _table(self, grid: Grid, level: int, kind: Kind) -> Tensor:
        cells = grid.cells[level]
        if kind == "same":
            wanted = morton_keys(cells + self._shifts[:, None])
            keys = wanted[len(self._shifts) // 2]  # the cells' own
            found = torch.searchsorted(keys, wanted, out_int32=True).clamp_(max=len(keys) - 1)
            return torch.where(keys[found] == wanted, found, -1)
        child = level - (kind == "down")
        rows = torch.arange(len(grid.cells[child]), dtype=torch.int32, device=self.device)
        if kind == "point":
            return rows[None]
        _, x, y, z = (grid.cells[child] & 1).unbind(1)
        source, target = (rows, grid.parents[child]) if kind == "down" else (grid.parents[child], rows)
        return rows.new_full((8, len(cells)), -1).index_put_((x * 4 + y * 2 + z, target), source)

    # Convolution

    def filter(self, weight: Tensor, bias: Tensor | None, kind: Kind) -> Filter:
        """For inference, from a (offsets * in, out) weight."""
        bias = weight.new_zeros(weight.shape[1]) if bias is None else bias.detach()
        return Filter(
            self._pack_for_inference(weight.detach().unflatten(0, (OFFSETS[kind], -1))), bias.float().contiguous()
        )

    def _pack_for_inference(self, weight: Tensor) -> Any:
        """As `pack`, but it may take longer, and may quantize."""
        return self.pack(weight)

    def pack(self, weight: Tensor) -> Any:
        """A `Filter`'s weight, from (offsets, in, out)."""
        return weight.to(self.dtype).flatten(0, 1).contiguous()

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
        """(V, out) at `level`. Channels come in multiples of 16, and of 32 on the way out."""
        parts = [gathered @ weights.weight for gathered in self._gathered(features, grid, level, kind)]
        out = parts[0] if len(parts) == 1 else torch.cat(parts)
        out += weights.bias
        if residual is not None:
            out += residual
        return out.relu_() if relu else out

    def _gathered(self, features: Tensor, grid: Grid, level: int, kind: Kind) -> Iterator[Tensor]:
        """What each output row reads, as (rows, offsets * in), a chunk of rows at a time."""
        if kind == "point":
            yield features
            return
        if (key := (level, kind, "by row")) not in grid.cache:
            grid.cache[key] = (self.table(grid, level, kind).T + 1).flatten()
        offsets = OFFSETS[kind]
        width = offsets * features.shape[1]
        padded = pad(features, (0, 0, 1, 0))  # a missing neighbor reads the row of zeros in front
        for rows in grid.cache[key].split(self._chunk // width * offsets):
            yield padded.index_select(0, rows).view(-1, width)

    def weight_gradient(self, features: Tensor, gradient: Tensor, grid: Grid, level: int, kind: Kind) -> Tensor:
        """(offsets * in, out) float32, from the gradient of a convolution's output."""
        total = gradient.new_zeros(OFFSETS[kind] * features.shape[1], gradient.shape[1], dtype=torch.float32)
        first = 0
        for gathered in self._gathered(features, grid, level, kind):
            for rows in gathered.split(_HALF_PRECISION_ROWS):
                total += rows.T @ gradient[first : first + len(rows)]
                first += len(rows)
        return total

    def trainable_conv(self, features: Tensor, grid: Grid, level: int, kind: Kind, weight: Tensor) -> Tensor:
        """`conv` without bias, residual or ReLU, and with gradients."""
        out: Tensor = Convolution.apply(features, weight, self, grid, level, kind)
        return out

    # From spheres to objects

    def classify(self, logits: Tensor, hard: bool) -> tuple[Tensor, Tensor]:
        """Each row's probabilities, as 0 and 1 if `hard`, and its most likely class as uint8."""
        best, label = logits.max(1)
        return (logits == best[:, None]).float() if hard else logits.softmax(1), label.to(torch.uint8)

    def nms(self, candidates: Spheres, max_iou: float, keep: int) -> Tensor:
        """(scans, keep) rows that survive greedy NMS among spheres of one label, best first; then -1."""
        # Each choice depends on those before it. As tensor operations, that is thousands of tiny launches.
        on_host = (values.detach().cpu().contiguous().numpy() for values in candidates)
        return torch.from_numpy(objects.nms(*on_host, max_iou, keep)).to(self.device)

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        """(scans, K, classes): the summed probabilities of the voxels inside each sphere."""
        counts = voxels.probability.new_zeros(*spheres.score.shape, voxels.probability.shape[1])
        for part in self._chunks(voxels, spheres):
            for scan, geometry in enumerate(spheres.geometry):
                inside = (_distance(part.position, geometry) < geometry[:, 3]) & (part.scan == scan)[:, None]
                counts[scan] += inside.T.float() @ part.probability
        return counts

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        """Gives each voxel to the sphere with the strongest claim on it."""
        numbers = torch.arange(spheres.score.shape[1], device=self.device)
        instances = []
        statistics = spheres.score.new_zeros(*spheres.score.shape, 4)
        for part in self._chunks(voxels, spheres):
            geometry, score, label = (values[part.scan] for values in spheres)
            radius = geometry[..., 3]
            probability = part.probability.gather(1, label)
            allowed = (_distance(part.position, geometry) < rule.reach * radius) & (score >= 0)
            allowed &= (probability >= rule.min_probability) & (part.scan >= 0)[:, None]
            claims = allowed * claim(score, probability, _distance(part.vote, geometry) ** 2, radius, rule.sharpness)
            strongest, instance = claims.max(1)
            instance = torch.where(strongest > 0, instance, -1)
            won = (instance[:, None] == numbers).float()
            statistics.index_add_(
                0, part.scan.clamp(min=0), torch.stack([won, won * probability, won * claims, claims], 2)
            )
            instances.append(instance.int())
        return Merged(torch.cat(instances), statistics)

    def _chunks(self, voxels: Voxels, spheres: Spheres) -> list[Voxels]:
        rows = self._chunk // spheres.geometry[0].numel()
        return [Voxels(*part) for part in zip(*(values.split(rows) for values in voxels), strict=True)]


def morton_keys(cells: Tensor) -> Tensor:
    """(...,) int64 from (..., 4) cells."""
    x, y, z = spread((cells[..., 1:].long() + HALF_EXTENT) & (2 * HALF_EXTENT - 1)).unbind(-1)
    keys: Tensor = cells[..., 0].long() << 3 * AXIS_BITS | x << 2 | y << 1 | z
    return keys


def _distance(points: Tensor, geometry: Tensor) -> Tensor:
    distance: Tensor = torch.linalg.vector_norm(points[:, None] - geometry[..., :3], dim=-1)
    return distance
