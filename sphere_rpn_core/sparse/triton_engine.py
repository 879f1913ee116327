"""The `triton` engine for GPUs. Inference is one upload, one CUDA graph and one download."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from math import gcd
from typing import Any

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from ..util.arrays import Array
from .engine import Step, TorchEngine
from .gpu import conv, objects, voxels
from .gpu.plans import MIN_CAPACITY, Plan, Plans
from .gpu.transfer import Download, Parts, Upload, bucket
from .grid import (
    COLOR_UNIT,
    MOMENTS,
    SQUARED_BRIGHTNESS_UNIT,
    Filter,
    Grid,
    Kind,
    Merged,
    MergeRule,
    Scan,
    Spheres,
    Voxels,
)

# Points or rows for each program of a kernel. A kernel is compiled for each tile, so in inference no tile may depend
# on the cloud: the warm-up must compile all that a frame needs.
_BLOCK = 1024  # the simple kernels; capacities of points are multiples of it
_SUM_BLOCK = 256
_SEARCH_BLOCK = 32
_COUNT_BLOCK = 64
_MERGE_BLOCK = 32
_GRADIENT_BLOCK = 64
_NMS_WIDTH = 4096  # candidates, at least
_MIN_DOT_WIDTH = 16  # the narrowest operand of `tl.dot`


class TritonEngine(TorchEngine):
    name = "triton"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        super().__init__(device)
        self.dtype = torch.float16 if low_precision else torch.float32
        self.uses_graphs = device.type == "cuda"  # Triton's interpreter has none
        self.recordings = 0  # how many graphs were made; constant in steady state
        self._plans = Plans()
        units = [1 / voxels.PLACE_STEPS] * 3 + [COLOR_UNIT] * 3 + [SQUARED_BRIGHTNESS_UNIT, 1]
        self._units = torch.tensor(units, device=device)

    def _current(self) -> AbstractContextManager[Any]:
        """Triton launches on the thread's current device."""
        return torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()

    def run(self, step: Step, scans: Sequence[Scan], voxel_size: float, levels: int) -> list[Array]:
        points = _point_capacity(scans)
        sizes = (len(scans), points, voxel_size, levels)
        with self._current():
            try:
                # A plan is kept only once it has worked, so a frame that fails leaves nothing behind.
                plan = self._plans.take(step, sizes) or Plan(Upload(len(scans), points, self.device))
                plan.upload.send(scans, voxel_size)
                results = self._run_plan(plan, step, voxel_size, levels)
            except torch.cuda.OutOfMemoryError:
                self._plans.clear()  # their graphs may be what filled the GPU
                raise
            self._plans.keep(step, sizes, plan)
        return results

    def _run_plan(self, plan: Plan, step: Step, voxel_size: float, levels: int) -> list[Array]:
        """A cloud that outgrows the plan's buffers is run again in larger ones."""
        if not plan.capacities:
            _, counts_on_device = self._padded_grid(plan.upload.parts, voxel_size, [MIN_CAPACITY] * levels)
            plan.grow(counts_on_device.tolist())
        while True:
            work = partial(self.captured_region, step, plan.upload.parts, voxel_size, plan.capacities)
            if self.uses_graphs and not plan.recorded:
                self.recordings += 1
                plan.record(work)
            *results, counts = (plan.replay() if plan.recorded else work()).fetch()
            if (counts <= plan.capacities).all():
                return results
            plan.grow(counts.tolist())

    def captured_region(self, step: Step, parts: Parts, voxel_size: float, capacities: list[int]) -> Download:
        """All that a graph records. The last result is the true number of voxels at each level."""
        grid, counts = self._padded_grid(parts, voxel_size, capacities)
        return Download([*step(grid), counts])

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        """Without padding, as batch norm needs in training. That takes one wait for the device."""
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)  # for the layers that follow, too
        capacity = _point_capacity(scans)
        upload = Upload(len(scans), capacity, self.device)
        upload.send(scans, voxel_size)
        padded, counts = self._padded_grid(upload.parts, voxel_size, [capacity] * levels)
        sizes = counts.tolist()
        return Grid(
            voxel_size=voxel_size,
            scans=len(scans),
            voxel_of_point=padded.voxel_of_point[: sum(len(scan.xyz) for scan in scans)],
            moments=padded.moments[: sizes[0]],
            cells=[cells[:size] for cells, size in zip(padded.cells, sizes, strict=True)],
            parents=[parents[:size] for parents, size in zip(padded.parents, sizes, strict=False)],
        )

    def _padded_grid(self, parts: Parts, voxel_size: float, capacities: list[int]) -> tuple[Grid, Tensor]:
        """Padded to `capacities`, with the true number of voxels at each level."""
        header, xyz, rgb = parts
        levels = len(capacities)
        points = len(xyz)
        programs = points // _BLOCK

        keys = header.new_empty(points, dtype=torch.int64)
        point_cells = header.new_empty(points, 4)
        values = header.new_empty(points, MOMENTS + 1)  # the last counts the points
        poses = header.view(torch.float32)
        voxels.point_keys[programs,](poses, header, xyz, rgb, keys, point_cells, values, len(header), _BLOCK)
        keys, order = keys.sort()

        starts = header.new_empty(levels, points)
        voxels.voxel_starts[programs, levels](keys, starts, points, _BLOCK)
        running = starts.view(-1).cumsum(0, dtype=torch.int32).view(levels, points)  # one long scan is the fast kind
        counts = running - running[:, :1] + starts[:, :1]
        cells = list(header.new_full((sum(capacities), 4), -1).split(capacities))
        parents = list(header.new_empty(sum(capacities)).split(capacities))
        for level, (capacity, above) in enumerate(zip(capacities, [*capacities[1:], 0], strict=True)):
            buffers = order, point_cells, starts[level], counts[level], cells[level], parents[level]
            voxels.fill_level[programs,](*buffers, points, level, capacity, above, _BLOCK)

        sums = keys.new_zeros(capacities[0], MOMENTS + 1)
        voxel_of_point = header.new_empty(points)
        voxels.sum_values[points // _SUM_BLOCK,](order, values, counts[0], sums, voxel_of_point, len(sums), _SUM_BLOCK)
        moments = sums[:, :MOMENTS] / sums[:, MOMENTS:].clamp(min=1) * self._units
        return Grid(voxel_size, len(header), voxel_of_point, moments, cells, parents[:-1]), counts[:, -1]

    def _table(self, grid: Grid, level: int, kind: Kind) -> Tensor:
        cells = grid.cells[level]
        rows = len(cells)
        if kind == "point":
            return super()._table(grid, level, kind)
        if kind != "same":
            child = level - (kind == "down")
            table = cells.new_full((8, rows), -1)
            children = len(grid.cells[child])
            voxels.family[cdiv(children, _BLOCK),](
                grid.cells[child], grid.parents[child], table, children, rows, kind == "down", _BLOCK
            )
            return table
        table = cells.new_empty(27, rows)
        if level == len(grid.parents):
            programs = cdiv(rows, _SEARCH_BLOCK)
            voxels.neighbors_by_search[programs,](cells, table, rows, level, rows.bit_length(), _SEARCH_BLOCK)
        else:
            above = self.table(grid, level + 1, "same"), self.table(grid, level + 1, "down")
            voxels.neighbors[cdiv(rows, _BLOCK), 27](
                cells, grid.parents[level], *above, table, rows, above[0].shape[1], _BLOCK
            )
        return table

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
        cells = grid.cells[level]
        table = self.table(grid, level, kind)
        rows = len(cells)
        inputs = features.shape[1]
        outputs = len(weights.bias)
        out = features.new_empty(rows, outputs)
        # The higher levels have few rows and get small tiles, so that enough programs fill the GPU. All tiles fit
        # 48 kB of shared memory.
        block = 128 if level == 0 else 64
        columns = gcd(outputs, 64 if level == 0 else 32)
        depth = gcd(inputs, 32 if level == 0 else 64)
        added = out if residual is None else residual.contiguous()
        buffers = features.contiguous(), weights.weight, weights.bias, added, table, cells, out
        sizes = rows, len(table), inputs, outputs
        flags = int(residual is not None), int(relu)
        conv.convolve[cdiv(rows, block), outputs // columns](
            *buffers, *sizes, *flags, block, columns, depth, num_stages=3
        )
        return out

    def weight_gradient(self, features: Tensor, gradient: Tensor, grid: Grid, level: int, kind: Kind) -> Tensor:
        table = self.table(grid, level, kind)
        rows, outputs = gradient.shape
        inputs = features.shape[1]
        share = 4096 if rows > 4096 else 512  # rows that one program sums
        columns = gcd(outputs, 64)
        depth = gcd(inputs, 64)
        parts = gradient.new_empty(cdiv(rows, share), len(table) * inputs, outputs, dtype=torch.float32)
        programs = len(parts), len(table), inputs // depth * (outputs // columns)
        buffers = features.contiguous(), gradient, table, parts
        conv.weight_gradient[programs](
            *buffers, rows, inputs, outputs, share, _GRADIENT_BLOCK, columns, depth, num_stages=2
        )
        return parts.sum(0)

    def nms(self, candidates: Spheres, max_iou: float, keep: int) -> Tensor:
        scans, count = candidates.score.shape
        kept = candidates.label.new_empty(scans, keep)
        width = max(_NMS_WIDTH, next_power_of_2(count))
        objects.nms[scans,](*_contiguous(candidates), kept, count, max_iou, keep, width, num_warps=8)
        return kept

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        scans, count = spheres.score.shape
        rows, classes = voxels.probability.shape
        counts = spheres.score.new_zeros(scans, count, classes)
        inputs = _contiguous([voxels.scan, voxels.position, voxels.probability, spheres.geometry, spheres.score])
        widths = (max(_MIN_DOT_WIDTH, next_power_of_2(size)) for size in (classes, count))
        objects.count_classes[cdiv(rows, _COUNT_BLOCK), scans](
            *inputs, counts, rows, count, classes, *widths, _COUNT_BLOCK
        )
        return counts

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        scans, count = spheres.score.shape
        rows, classes = voxels.probability.shape
        merged = Merged(voxels.scan.new_full((rows,), -1), spheres.score.new_zeros(scans, count, 4))
        objects.merge[cdiv(rows, _MERGE_BLOCK), scans](
            *_contiguous([*voxels, *spheres]),
            *merged,
            rows,
            *rule,
            count,
            classes,
            next_power_of_2(count),
            _MERGE_BLOCK,
        )
        return merged


def _point_capacity(scans: Sequence[Scan]) -> int:
    return bucket(sum(len(scan.xyz) for scan in scans), 2 * _BLOCK)


def _contiguous(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.contiguous() for tensor in tensors]
