"""The `torch` engine: the engine interface, and the one reference version of each operation.

Other engines derive from it and override what they do faster.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from ..util.arrays import Array
from .formulas import AXIS_BITS, HALF_EXTENT, claim, spread
from .grid import MOMENTS, OFFSETS, Grid, Kind, Merged, MergeRule, Scan, Spheres, Voxels
from .spheres import sphere_iou

Step = Callable[[Grid], Sequence[Tensor]]
_CHUNK = 4096  # rows gathered at once, which bounds memory


class Filter(NamedTuple):
    """A convolution's parameters in the form that its engine reads."""

    weight: Any
    bias: Tensor  # (out,) float32


class TorchEngine:
    name = "torch"

    def __init__(self, device: torch.device, low_precision: bool = True) -> None:
        self.device = device
        self.dtype = torch.float16 if low_precision and device.type == "cuda" else torch.float32

    def run(self, step: Step, scans: Sequence[Scan], voxel_size: float, levels: int) -> list[Array]:
        """`step(grid)` for inference, with its results on the host. An engine may record `step` once and replay it."""
        return [result.cpu().numpy() for result in step(self.grid(scans, voxel_size, levels))]

    # Voxels and their neighbors

    def grid(self, scans: Sequence[Scan], voxel_size: float, levels: int) -> Grid:
        rows = torch.cat([self._point_rows(scan, index, voxel_size) for index, scan in enumerate(scans)])
        valid = (rows[:, 1:4].abs() < HALF_EXTENT).all(1)
        cells = rows[valid, :4].int()
        values = rows[valid, 4:]
        all_cells = []
        memberships = []
        for _ in range(levels):
            unique, member_of = torch.unique(morton_keys(cells), return_inverse=True)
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
            steps = torch.arange(-1, 2, device=self.device)
            keys = morton_keys(cells)
            shifts = pad(torch.cartesian_prod(steps, steps, steps), (1, 0))
            wanted = morton_keys(cells + shifts[:, None])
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
        """From a (offsets * in, out) weight."""
        bias = weight.new_zeros(weight.shape[1]) if bias is None else bias.detach()
        return Filter(self._pack(weight.detach().unflatten(0, (OFFSETS[kind], -1))), bias.float().contiguous())

    def _pack(self, weight: Tensor) -> Any:
        return weight.to(self.dtype).contiguous()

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
        padded = pad(features, (0, 0, 0, 1))
        weight = weights.weight.flatten(0, 1)
        chunks = self.table(grid, level, kind).T.split(_CHUNK)
        out = torch.cat([_gathered(padded, rows) @ weight for rows in chunks]).add_(weights.bias)
        if residual is not None:
            out += residual
        return out.relu_() if relu else out

    def weight_gradient(self, features: Tensor, gradient: Tensor, grid: Grid, level: int, kind: Kind) -> Tensor:
        """(offsets * in, out) float32, from the gradient of a convolution's output."""
        padded = pad(features, (0, 0, 0, 1))
        chunks = self.table(grid, level, kind).T.split(_CHUNK)
        total = gradient.new_zeros(OFFSETS[kind] * features.shape[1], gradient.shape[1], dtype=torch.float32)
        for rows, part in zip(chunks, gradient.split(_CHUNK), strict=True):
            total += _gathered(padded, rows).T @ part
        return total

    def trainable_conv(self, features: Tensor, grid: Grid, level: int, kind: Kind, weight: Tensor) -> Tensor:
        """`conv` without bias, residual or ReLU, and with gradients."""
        out: Tensor = _Convolution.apply(features, weight, self, grid, level, kind)
        return out

    # From spheres to objects

    def classify(self, logits: Tensor, hard: bool) -> tuple[Tensor, Tensor]:
        """Each row's probabilities, as 0 and 1 if `hard`, and its most likely class as uint8."""
        best, label = logits.max(1)
        return (logits == best[:, None]).float() if hard else logits.softmax(1), label.to(torch.uint8)

    def nms(self, candidates: Spheres, max_iou: float, keep: int) -> Tensor:
        """(scans, keep) rows that survive greedy NMS among spheres of one label, best first; then -1."""
        alive = candidates.score >= 0
        kept = []
        for _ in range(keep):
            any_left, first = alive.max(1, keepdim=True)
            kept.append(torch.where(any_left, first, -1))
            best = candidates.take(first)
            alive &= (sphere_iou(best.geometry, candidates.geometry) <= max_iou) | (best.label != candidates.label)
        return torch.cat(kept, 1)

    def count_classes(self, voxels: Voxels, spheres: Spheres) -> Tensor:
        """(scans, K, classes): the summed probabilities of the voxels inside each sphere."""
        counts = voxels.probability.new_zeros(*spheres.score.shape, voxels.probability.shape[1])
        for part in _chunks(voxels):
            for scan, geometry in enumerate(spheres.geometry):
                inside = (_distance(part.position, geometry) < geometry[:, 3]) & (part.scan == scan)[:, None]
                counts[scan] += inside.T.float() @ part.probability
        return counts

    def merge(self, voxels: Voxels, spheres: Spheres, rule: MergeRule) -> Merged:
        """Gives each voxel to the sphere with the strongest claim on it."""
        instances = []
        statistics = spheres.score.new_zeros(*spheres.score.shape, 4)
        for part in _chunks(voxels):
            geometry, score, label = (values[part.scan] for values in spheres)
            radius = geometry[..., 3]
            probability = part.probability.gather(1, label)
            allowed = (_distance(part.position, geometry) < rule.reach * radius) & (score >= 0)
            allowed &= (probability >= rule.min_probability) & (part.scan >= 0)[:, None]
            claims = allowed * claim(score, probability, _distance(part.vote, geometry) ** 2, radius, rule.sharpness)
            strongest, instance = claims.max(1)
            won = one_hot(instance, score.shape[1]) * (strongest > 0)[:, None]
            statistics.index_add_(
                0, part.scan.clamp(min=0), torch.stack([won, won * probability, won * claims, claims], 2)
            )
            instances.append(torch.where(strongest > 0, instance, -1).int())
        return Merged(torch.cat(instances), statistics)


def morton_keys(cells: Tensor) -> Tensor:
    """(...,) int64 from (..., 4) cells."""
    x, y, z = spread((cells[..., 1:].long() + HALF_EXTENT) & (2 * HALF_EXTENT - 1)).unbind(-1)
    keys: Tensor = cells[..., 0].long() << 3 * AXIS_BITS | x << 2 | y << 1 | z
    return keys


def _gathered(padded: Tensor, rows: Tensor) -> Tensor:
    """(V, offsets * in). Row -1 of `padded` is zero."""
    return padded.index_select(0, rows.flatten() % len(padded)).view(len(rows), rows.shape[1] * padded.shape[1])


def _chunks(voxels: Voxels) -> list[Voxels]:
    return [Voxels(*part) for part in zip(*(values.split(_CHUNK) for values in voxels), strict=True)]


def _distance(points: Tensor, geometry: Tensor) -> Tensor:
    return (points[:, None] - geometry[..., :3]).square().sum(-1).sqrt()


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, engine: TorchEngine, grid: Grid, level: int, kind: Kind
    ) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.where = engine, grid, level, kind
        return engine.conv(features, grid, level, kind, engine.filter(weight, None, kind))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight = ctx.saved_tensors
        engine, grid, level, kind = ctx.where
        gradient = gradient.contiguous()
        to_features = None
        if ctx.needs_input_grad[0]:  # the same convolution run backwards: mirrored, or down and up swapped
            turned = weight.unflatten(0, (OFFSETS[kind], -1)).mT
            back, shift = {"down": ("up", -1), "up": ("down", 1)}.get(kind, (kind, 0))
            packed = engine._pack(turned.flip(0) if kind == "same" else turned)
            to_features = engine.conv(
                gradient, grid, level + shift, back, Filter(packed, weight.new_zeros(turned.shape[2]))
            )
        return to_features, engine.weight_gradient(features, gradient, grid, level, kind), None, None, None, None
