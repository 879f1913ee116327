"""The `triton` engine for GPUs. Inference is one upload, one CUDA graph and one download."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from math import gcd
from typing import Any

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from ..util.arrays import Array
from .engine import Filter, Step, TorchEngine
from .gpu import conv, objects, voxels
from .gpu.transfer import Download, Parts, Upload, bucket
from .grid import Grid, Kind, Merged, MergeRule, Scan, Spheres, Voxels

_BLOCK = 1024  # points or rows for each program of the simple kernels; point capacities are multiples of it
_PLANS = 8  # kept at once


@dataclass
class _Plan:
    """Buffers of one size, and the graph that works on them."""

    upload: Upload
    capacities: list[int]  # voxels at each level; they only grow
    replay: Callable[[], Download] | None = None


class TritonEngine(TorchEngine):
    name = "triton"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        super().__init__(device)
        self.dtype = torch.float16 if low_precision else torch.float32
        self.recordings = 0  # how many graphs were made; constant in steady state
        self._plans: dict[Any, _Plan] = {}
        self._units = torch.tensor([1 / voxels.PLACE_STEPS] * 3 + [1 / 255] * 3 + [1 / 765**2, 1], device=device)

    def _current(self) -> AbstractContextManager[Any]:
        """Triton launches on the thread's current device."""
        return torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()

    def run(self, step: Step, scans: Sequence[Scan], voxel_size: float, levels: int) -> list[Array]:
        points = bucket(sum(len(scan.xyz) for scan in scans), 2 * _BLOCK)
        key = (step, len(scans), points, voxel_size, levels)
        with self._current():
            plan = self._plans.pop(key, None) or _Plan(Upload(len(scans), points, self.device), [])
            self._plans = dict([*self._plans.items(), (key, plan)][-_PLANS:])
            plan.upload.send(scans, voxel_size)
            needed = [] if plan.replay else self._grid(plan.upload.parts, voxel_size, [1] * levels)[1].tolist()
            while True:
                if needed:  # new, or outgrown: the cloud is run again in larger buffers
                    roomy = [bucket(count + count // 4, 128) for count in needed]
                    plan.capacities = [max(pair) for pair in zip(roomy, plan.capacities or roomy, strict=True)]
                    plan.replay = None  # frees the old graph's buffers first
                    plan.replay = self._record(step, plan, voxel_size)
                assert plan.replay is not None
                *results, counts = plan.replay().fetch()
                if (counts <= plan.capacities).all():
                    return results
                needed = counts.tolist()

    def _record(self, step: Step, plan: _Plan, voxel_size: float) -> Callable[[], Download]:
        def work() -> Download:
            grid, counts = self._grid(plan.upload.parts, voxel_size, plan.capacities)
            return Download([*step(grid), counts])

        self.recordings += 1
        if self.device.type != "cuda":  # Triton's interpreter
            return work
        work()  # compiles the kernels, which cannot happen while recording
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            download = work()

        def replay() -> Download:
            graph.replay()
            return download

        return replay

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        """Without padding, as batch norm needs in training. That takes one wait for the device."""
        points = sum(len(scan.xyz) for scan in scans)
        capacity = bucket(points, 2 * _BLOCK)
        upload = Upload(len(scans), capacity, self.device)
        upload.send(scans, voxel_size)
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        grid, counts = self._grid(upload.parts, voxel_size, [capacity] * levels)
        sizes = counts.tolist()
        cells, parents = (
            [rows[:size] for rows, size in zip(kind, sizes, strict=False)] for kind in (grid.cells, grid.parents)
        )
        return Grid(voxel_size, len(scans), grid.voxel_of_point[:points], grid.moments[: sizes[0]], cells, parents)

    def _grid(self, parts: Parts, voxel_size: float, capacities: list[int]) -> tuple[Grid, Tensor]:
        """Padded to `capacities`, with the true number of voxels at each level."""
        header, xyz, rgb = parts
        levels = len(capacities)
        points = len(xyz)
        new = header.new_empty
        programs = points // _BLOCK
        keys = new(points, dtype=torch.int64)
        point_cells = new(points, 4)
        values = new(points, 9)
        voxels.point_keys[programs,](
            header.view(torch.float32), header, xyz, rgb, keys, point_cells, values, len(header), _BLOCK
        )
        keys, order = keys.sort()
        starts = new(levels, points)
        voxels.voxel_starts[programs, levels](keys, starts, points, _BLOCK)
        running = starts.view(-1).cumsum(0, dtype=torch.int32).view(levels, points)  # one long scan is the fast kind
        counts = running - running[:, :1] + starts[:, :1]
        cells = list(header.new_full((sum(capacities), 4), -1).split(capacities))
        parents = list(new(sum(capacities)).split(capacities))
        for level, (capacity, above) in enumerate(zip(capacities, [*capacities[1:], 0], strict=True)):
            buffers = order, point_cells, starts[level], counts[level], cells[level], parents[level]
            voxels.fill_level[programs,](*buffers, points, level, capacity, above, _BLOCK)
        sums = keys.new_zeros(capacities[0], 9)
        voxel_of_point = new(points)
        voxels.sum_values[points // 256,](order, values, counts[0], sums, voxel_of_point, capacities[0], 256)
        moments = sums[:, :8] / sums[:, 8:].clamp(min=1) * self._units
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
            voxels.neighbors_by_search[cdiv(rows, 32),](cells, table, rows, level, 4 * cdiv(rows.bit_length(), 4), 32)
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
        offsets, inputs, outputs = weights.weight.shape
        out = features.new_empty(rows, outputs)
        # Few rows get small tiles, so that enough programs fill the GPU. All tiles fit 48 kB of shared memory.
        block, columns = (128, gcd(outputs, 64)) if rows > 8192 else (64, 32)
        added = out if residual is None else residual.contiguous()
        conv.convolve[cdiv(rows, block), outputs // columns](
            features.contiguous(),
            *weights,
            added,
            table,
            cells,
            out,
            rows,
            offsets,
            inputs,
            outputs,
            residual is not None,
            relu,
            block,
            columns,
            gcd(inputs, 32 if rows > 8192 else 64),
            num_stages=3,
        )
        return out

    def weight_gradient(self, features: Tensor, gradient: Tensor, grid: Grid, level: int, kind: Kind) -> Tensor:
        table = self.table(grid, level, kind)
        rows, outputs = gradient.shape
        inputs = features.shape[1]
        share = 4096 if rows > 4096 else 512
        columns = gcd(outputs, 64)
        depth = gcd(inputs, 64)
        parts = gradient.new_empty(cdiv(rows, share), len(table) * inputs, outputs, dtype=torch.float32)
        programs = len(parts), len(table), inputs // depth * (outputs // columns)
        buffers = features.contiguous(), gradient, table, parts
        conv.weight_gradient[programs](*buffers, rows, inputs, outputs, share, 64, columns, depth, num_stages=2)
        return parts.sum(0)

    def nms(self, candidates: Spheres, max_iou: float, keep: int) -> Tensor:
        scans, count = candidates.score.shape
        kept = candidates.label.new_empty(scans, keep)
        objects.nms[scans,](*_contiguous(candidates), kept, count, max_iou, keep, next_power_of_2(count), num_warps=8)
        return kept

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        scans, count = spheres.score.shape
        rows, classes = voxels.probability.shape
        counts = spheres.score.new_zeros(scans, count, classes)
        inputs = _contiguous([voxels.scan, voxels.position, voxels.probability, spheres.geometry, spheres.score])
        widths = (max(16, next_power_of_2(size)) for size in (classes, count))
        objects.count_classes[cdiv(rows, 64), scans](*inputs, counts, rows, count, classes, *widths, 64)
        return counts

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        scans, count = spheres.score.shape
        rows, classes = voxels.probability.shape
        merged = Merged(voxels.scan.new_full((rows,), -1), spheres.score.new_zeros(scans, count, 4))
        objects.merge[cdiv(rows, 32), scans](
            *_contiguous([*voxels, *spheres]), *merged, rows, *rule, count, classes, next_power_of_2(count), 32
        )
        return merged


def _contiguous(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.contiguous() for tensor in tensors]
