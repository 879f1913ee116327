"""The small trained network that reads classes out of the image model's features and the points' shape."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, gelu

from . import dinov2
from .image_model import Features
from .patches import Taps

_WIDTH = 128
_POINT_WIDTH = 48
_BLOCKS = 2
_HEIGHT_CHANNELS = 6
_SHAPE_CHANNELS = 4 + _HEIGHT_CHANNELS
NO_HEIGHT = 1.0  # metres; where the floor is unknown, this height's features are all zero
_MAX_HEIGHT = 3.5  # metres, beyond which all heights are alike


def _height_features(height: Tensor, floor_known: Tensor) -> Tensor:
    """(..., _HEIGHT_CHANNELS) from metres over the floor."""
    height = height.clamp(-0.5, _MAX_HEIGHT)
    known = floor_known.expand_as(height)
    near_floor = (-8 * height.abs()).exp() * known
    waves = (3 * height).sin() * known, (3 * height).cos() * known
    return torch.stack([height - NO_HEIGHT, (height - NO_HEIGHT) * known, near_floor, *waves, known], -1)


class _Block(nn.Module):
    """ConvNeXt's: it lets neighbouring patches agree."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=_WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.widen = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.narrow = nn.Linear(2 * _WIDTH, _WIDTH)
        self.dropout = nn.Dropout(0.1)

    def forward(self, patches: Tensor) -> Tensor:
        mixed = patches + self.mix(patches.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        change: Tensor = self.dropout(self.narrow(gelu(self.widen(self.norm(mixed)))))
        return patches + change


class PictureHead(nn.Module):
    def __init__(self, classes: tuple[str, ...], model_width: int = dinov2.WIDTH) -> None:
        super().__init__()
        self.classes = classes
        self.from_patch = nn.Linear(len(dinov2.TAPS) * model_width, _WIDTH)
        self.from_scene = nn.Linear(model_width, _WIDTH)
        self.from_shape = nn.Linear(_SHAPE_CHANNELS, _WIDTH)
        self.blocks = nn.Sequential(*(_Block() for _ in range(_BLOCKS)))
        self.to_point = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _POINT_WIDTH))
        self.from_height = nn.Linear(_HEIGHT_CHANNELS, _POINT_WIDTH, bias=False)
        self.out = nn.Linear(_POINT_WIDTH, len(classes))

    def forward(self, features: Features, shapes: Tensor, taps: Taps, height: Tensor, floor_known: Tensor) -> Tensor:
        """(B, N, classes) logits, for a batch of B pictures of one size with N points each.

        `shapes` is (B, rows, columns, channels), `taps` (B, N, 4), `height` (B, N) in metres and `floor_known` (B,).
        """
        has_depth, log_depth, patch_height, levelness, roughness = shapes.unbind(3)
        shape = torch.stack([torch.ones_like(log_depth), log_depth - 1, 2 * levelness - 1, 5 * roughness], 3)
        shape = torch.cat([shape, _height_features(patch_height, floor_known[:, None, None])], 3)
        patches = self.from_patch(features.patches) + self.from_scene(features.scene)[:, None, None]
        patches = patches + self.from_shape(4 * shape * has_depth[..., None])
        table = self.to_point(self.blocks(patches)).float().flatten(1, 2)

        first_patch = torch.arange(len(table), dtype=torch.int32, device=table.device)[:, None, None] * table.shape[1]
        rows = (taps.patch + first_patch).flatten(0, 1)
        points = embedding_bag(rows, table.flatten(0, 1), mode="sum", per_sample_weights=taps.weight.flatten(0, 1))
        points = points.view(*height.shape, -1) + self.from_height(_height_features(height, floor_known[:, None]))
        logits: Tensor = self.out(points.relu_())
        return logits
