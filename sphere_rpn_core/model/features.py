"""What the network is told of each voxel. The factors bring each channel to a deviation of about one."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..sparse.grid import Grid

INPUTS = 16
_BLACK_LEVEL = 0.05  # of full brightness; keeps ratios steady in the dark
_MAX_TEXTURE = 0.6
_HEIGHTS = (-0.5, 3.5)  # metres over the floor; beyond these, all heights are alike


def voxel_features(grid: Grid, rich: bool) -> Tensor:
    """(V, INPUTS). The paper uses the averaged color alone."""
    place, rgb, squared_brightness, has_color = grid.moments.T.contiguous().split([3, 3, 1, 1])
    if not rich:
        return pad(((2 * rgb - 1) * has_color).T, (0, INPUTS - 3))
    appearance = _appearance(rgb, squared_brightness, has_color)
    place_in_voxel = 4 * place - 2
    height = ((grid.cells[0][:, 3] + place[2:]) * grid.voxel_size).clamp(*_HEIGHTS)
    height_waves = [(3 * height).sin(), (3 * height).cos()]
    on_floor = (-8 * height.abs()).exp()
    occupied = torch.ones_like(height)
    unused = torch.zeros_like(height)
    return torch.cat([appearance, place_in_voxel, height - 1, *height_waves, on_floor, occupied, unused]).T


def _appearance(rgb: Tensor, squared_brightness: Tensor, has_color: Tensor) -> Tensor:
    """(7, V), and all zero without color."""
    gray = rgb.mean(0, keepdim=True)
    lit = gray + _BLACK_LEVEL  # ratios to it do not change with the light
    brightness = 4 * gray - 2
    log_brightness = 2 * lit.log() + 1.6
    chroma = 4 * (rgb - gray) / lit
    deviation = (squared_brightness - gray * gray).clamp(min=0).sqrt()
    texture = 6 * (deviation / lit).clamp(max=_MAX_TEXTURE)
    return torch.cat([brightness, log_brightness, chroma, texture, has_color]) * has_color
