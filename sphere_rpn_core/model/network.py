"""SphereRPN: a sparse ResNet with a feature pyramid (section 3.2), a sphere subnet (3.3) and a semantic one (3.4)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..sparse.engine import TorchEngine
from ..sparse.grid import Grid
from .architecture import Architecture
from .layers import Block, Context, Conv

INPUTS = 16


class Prediction(NamedTuple):
    """Per voxel of level 0, and per location: a voxel of any of the sphere levels."""

    semantic: Tensor  # (V, classes) logits
    vote: Tensor  # (V, 3) metres from the voxel to its object's center; zero without the class head
    location: Tensor  # (L, 3) metres
    scan: Tensor  # (L,)
    spheres: Tensor  # (L, 4) center and radius
    logits: Tensor  # (L, object classes) with the class head, else (L, 1) objectness


def voxel_features(grid: Grid, rich: bool) -> Tensor:
    """(V, INPUTS). The paper uses the averaged color alone."""
    place, rgb, squared, colored = grid.moments.T.contiguous().split([3, 3, 1, 1])
    if not rich:
        return pad(((2 * rgb - 1) * colored).T, (0, INPUTS - 3))
    gray = rgb.mean(0, keepdim=True)
    lit = gray + 0.05  # ratios to it do not change with the light
    texture = (squared - gray * gray).clamp(min=0).sqrt() / lit
    color = torch.cat([4 * gray - 2, 2 * lit.log() + 1.6, 4 * (rgb - gray) / lit, 6 * texture.clamp(max=0.6), colored])
    height = ((grid.cells[0][:, 3] + place[2:]) * grid.voxel_size).clamp(-0.5, 3.5)
    waves = torch.cat([(3 * height).sin(), (3 * height).cos(), (-8 * height.abs()).exp()])
    return torch.cat([color * colored, 4 * place - 2, height - 1, waves, torch.ones_like(height), 0 * height]).T


class Backbone(nn.Module):
    """Features at every level, bottom-up."""

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        downs = [Conv("down", below, above) for below, above in pairwise(config.widths)]
        self.entries = nn.ModuleList([Conv("same", INPUTS, config.widths[0]), *downs])
        self.stages = nn.ModuleList(
            nn.ModuleList(Block(width) for _ in range(count))
            for width, count in zip(config.widths, config.blocks, strict=True)
        )

    def forward(self, features: Tensor, context: Context) -> list[Tensor]:
        levels = []
        for level, (entry, stage) in enumerate(zip(self.entries, self.stages, strict=True)):
            features = entry(features, context, level)
            for block in stage.children():
                features = block(features, context, level)
            levels.append(features)
        return levels


class Pyramid(nn.Module):
    """P0 and upwards, refined top-down."""

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.deep = deep = config.deep_pyramid
        widths = config.pyramid
        self.lateral = nn.ModuleList(
            Conv("point", *pair, relu=False) for pair in zip(config.widths, widths, strict=True)
        )
        self.up = nn.ModuleList(Conv("up", above, below, relu=deep) for below, above in pairwise(widths))
        smoothed = range(len(widths) - 1) if deep else [level for level in config.sphere_levels if level < len(widths)]
        self.smooth = nn.ModuleDict({str(i): Conv("same", widths[i], widths[i], relu=deep) for i in smoothed})
        self.extra = Conv("down", widths[-1], widths[-1], relu=False) if config.levels > len(widths) else None

    def forward(self, levels: list[Tensor], context: Context) -> list[Tensor]:
        pyramid: list[Tensor] = []
        above = None
        for level in reversed(range(len(levels))):
            merged = self.lateral[level](levels[level], context, level)
            if above is not None:
                merged = self.up[level](above, context, level, merged)
            pyramid.insert(0, self.smooth[str(level)](merged, context, level) if str(level) in self.smooth else merged)
            above = pyramid[0] if self.deep else merged
        return pyramid if self.extra is None else [*pyramid, self.extra(pyramid[-1], context, len(levels))]


class Network(nn.Module):
    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config
        width = config.pyramid[config.sphere_levels[0]]
        self.scores = len(config.object_classes) if config.class_head else 1
        self.backbone = Backbone(config)
        self.pyramid = Pyramid(config)
        # The sphere subnet is shared by its levels. Their statistics differ, so it has no batch norm.
        self.sphere_tower = Conv("point" if config.deep_pyramid else "same", width, width, norm=False)
        self.sphere_out = Conv("point", width, _padded(4 + self.scores), relu=False, norm=False)
        kind = self.sphere_tower.kind
        self.semantic_out = Conv(kind, config.pyramid[0], _padded(3 + len(config.classes)), relu=False, norm=False)

    def output_names(self, layer: str) -> tuple[str, ...]:
        """What the channels of "sphere_out" or "semantic_out" mean."""
        if layer == "semantic_out":
            return ("<x>", "<y>", "<z>", *self.config.classes)
        scores = self.config.object_classes if self.config.class_head else ("<object>",)
        return ("<x>", "<y>", "<z>", "<radius>", *scores)

    def randomize(self) -> "Network":
        """Starting weights for training."""
        for layer in self.modules():
            if isinstance(layer, Conv):
                last = layer in (self.sphere_out, self.semantic_out)
                nn.init.normal_(layer.weight, std=(0.2 if last else 1) * len(layer.weight) ** -0.5)
            elif isinstance(layer, Block) and layer.second.norm:
                nn.init.constant_(layer.second.norm.weight, 0.3)
        if self.config.class_head and self.sphere_out.bias is not None:
            self.sphere_out.bias.data[4:] = -4.5
        return self

    def fold(self, engine: TorchEngine) -> "Network":
        """Readies the present weights for inference on `engine`."""
        for layer in self.to(engine.device).eval().modules():
            if isinstance(layer, Conv):
                layer.fold(engine)
        return self

    def forward(self, engine: TorchEngine, grid: Grid) -> Prediction:
        config = self.config
        context = Context(engine, grid)
        features = voxel_features(grid, config.rich_input).to(engine.dtype, memory_format=torch.contiguous_format)
        pyramid = self.pyramid(self.backbone(features, context), context)
        per_voxel = self.semantic_out(pyramid[0], context, 0)
        per_level = []
        for level, base in zip(config.sphere_levels, config.base_radii, strict=True):
            tower = self.sphere_tower(pyramid[level], context, level).to(engine.dtype)
            out = self.sphere_out(tower, context, level).float()
            location = grid.centers(level)
            spheres = torch.cat([location + base * out[:, :3], base * out[:, 3:4].clamp(-3, 3).exp()], 1)
            per_level.append((location, grid.cells[level][:, 0], spheres, out[:, 4 : 4 + self.scores]))
        semantic = per_voxel[:, 3 : 3 + len(config.classes)].float()
        vote = per_voxel[:, :3].float() * (0.3 * config.class_head)
        return Prediction(semantic, vote, *(torch.cat(column) for column in zip(*per_level, strict=True)))


def _padded(channels: int) -> int:
    return -(-channels // 32) * 32
