"""SphereRPN: a sparse ResNet with a feature pyramid (section 3.2), a sphere subnet (3.3) and a semantic one (3.4)."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..sparse.engine import TorchEngine
from ..sparse.grid import Grid, Kind
from . import boxes
from .architecture import Architecture
from .features import INPUTS, voxel_features
from .layers import Block, Context, Conv

IMPOSSIBLE = -1e4  # as a logit
_VOTE_UNIT = 0.3  # metres
_MAX_LOG = 3  # of a radius over its level's base radius


class Prediction(NamedTuple):
    """Per voxel of level 0, and per location: a voxel of any of the sphere levels."""

    semantic: Tensor  # (V, classes) logits
    vote: Tensor  # (V, 3) metres from the voxel to its object's center; zero without the class head
    location: Tensor  # (L, 3) metres
    scan: Tensor  # (L,)
    spheres: Tensor  # (L, 4) center and radius
    logits: Tensor  # (L, classes) with the class head, where the background's are IMPOSSIBLE; else (L, 1) objectness
    boxes: Tensor  # (L, boxes.CHANNELS) with the box head, else (L, 0)


class Attachment(NamedTuple):
    """What travels with a network's weights without being part of it: the readers of the picture."""

    description: dict[str, Any]
    tensors: dict[str, Tensor]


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
    score_columns: Tensor
    score_offsets: Tensor

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config
        self.attachment: Attachment | None = None
        self.backbone = Backbone(config)
        self.pyramid = Pyramid(config)
        width = config.pyramid[config.sphere_levels[0]]
        kind: Kind = "point" if config.deep_pyramid else "same"
        # The sphere subnet is shared by its levels. Their statistics differ, so it has no batch norm.
        self.sphere_tower = Conv(kind, width, width, norm=False)
        self.sphere_out = _output_layer("point", width, len(self.output_names("sphere_out")))
        self.semantic_out = _output_layer(kind, config.pyramid[0], len(self.output_names("semantic_out")))
        if config.box_head:
            self.box_tower = Conv("point", width, 2 * width, norm=False)
            self.box_out = _output_layer("point", 2 * width, boxes.CHANNELS)
        # From sphere_out's channels to a score for each class id.
        outputs = self.output_names("sphere_out")
        scored = config.classes if config.class_head else ("<object>",)
        columns = [outputs.index(name) if name in outputs else 0 for name in scored]
        offsets = [0.0 if name in outputs else IMPOSSIBLE for name in scored]
        self.register_buffer("score_columns", torch.tensor(columns), persistent=False)
        self.register_buffer("score_offsets", torch.tensor(offsets), persistent=False)

    @property
    def output_layers(self) -> tuple[Conv, ...]:
        return (self.sphere_out, self.semantic_out, *([self.box_out] if self.config.box_head else []))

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
                last = layer in self.output_layers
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
        semantic = per_voxel[:, 3 : 3 + len(config.classes)].float()
        vote = per_voxel[:, :3].float() * (_VOTE_UNIT if config.class_head else 0)
        per_level = [
            self._propose(pyramid[level], context, level, base_radius)
            for level, base_radius in zip(config.sphere_levels, config.base_radii, strict=True)
        ]
        return Prediction(semantic, vote, *(torch.cat(column) for column in zip(*per_level, strict=True)))

    def _propose(self, features: Tensor, context: Context, level: int, base_radius: float) -> tuple[Tensor, ...]:
        """The fields of `Prediction` from `location` on, for one level."""
        location = context.grid.centers(level)
        tower = self.sphere_tower(features, context, level).to(context.engine.dtype)
        out = self.sphere_out(tower, context, level).float()
        center = location + base_radius * out[:, :3]
        radius = base_radius * out[:, 3:4].clamp(-_MAX_LOG, _MAX_LOG).exp()
        logits = out.index_select(1, self.score_columns) + self.score_offsets
        whole = out[:, :0]
        if self.config.box_head:
            tower = self.box_tower(features, context, level).to(context.engine.dtype)
            shift, log_size, rest = self.box_out(tower, context, level)[:, : boxes.CHANNELS].float().split([3, 2, 6], 1)
            whole = torch.cat([center.detach() + base_radius * shift, log_size + math.log(1.5 * base_radius), rest], 1)
        return location, context.grid.cells[level][:, 0], torch.cat([center, radius], 1), logits, whole


def _output_layer(kind: Kind, inputs: int, outputs: int) -> Conv:
    """Padded to the multiple of 32 channels that engines need."""
    return Conv(kind, inputs, math.ceil(outputs / 32) * 32, relu=False, norm=False)
