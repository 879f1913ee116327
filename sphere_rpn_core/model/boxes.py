"""How the network states an object's whole box: numbers that change smoothly as the object turns, and can be averaged.

A rectangle looks the same after half a turn, and its axes after a quarter. So the axes are a vector at four times the
yaw, the elongation one at twice the yaw, and only the front one at the yaw itself.
"""

import numpy as np
import torch
from torch import Tensor

from ..util.arrays import Array
from ..util.jit import kernel

CHANNELS = 11
CENTER = slice(0, 3)  # metres
LOG_SIZE = slice(3, 5)  # of the footprint's mean side, and of the height
ELONGATION = slice(5, 7)  # its length is half the log of depth over width
AXES = slice(7, 9)
FRONT = slice(9, 11)  # the less sure, the shorter
_MIN_SIDE = 0.04  # metres; voxels cannot tell anything thinner


def direction(angle: Tensor) -> Tensor:
    return torch.stack([angle.cos(), angle.sin()], -1)


def upright(boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Center (G, 3), size (G, 3) and yaw (G,) of boxes (G, 4, 4) as `Sample.boxes` has them."""
    size = boxes[:, :3, :3].norm(dim=1).clamp(min=_MIN_SIDE)
    return boxes[:, :3, 3], size, torch.atan2(boxes[:, 1, 0], boxes[:, 0, 0])


def encode(center: Tensor, size: Tensor, yaw: Tensor) -> Tensor:
    """(G, CHANNELS)"""
    depth, width, height = size.log().split(1, 1)
    elongation = (depth - width) / 2 * direction(2 * yaw)
    return torch.cat([center, (depth + width) / 2, height, elongation, direction(4 * yaw), direction(yaw)], 1)


@kernel
def decode(code: Array) -> tuple[Array, Array, float]:
    """Center, size and yaw of one box (CHANNELS,), on the host. The yaw is known up to quarter turns."""
    x, y, z, side, height, elongation_x, elongation_y, cos, sin, _, _ = code
    yaw = np.arctan2(sin, cos) / 4
    elongation = elongation_x * np.cos(2 * yaw) + elongation_y * np.sin(2 * yaw)
    return np.array((x, y, z)), np.exp(np.array((side + elongation, side - elongation, height))), yaw


def size_along(code: Tensor, yaw: Tensor) -> Tensor:
    """(G, 3) depth, width and height, if the boxes have this yaw."""
    side, height = code[:, LOG_SIZE].unbind(1)
    elongation = (code[:, ELONGATION] * direction(2 * yaw)).sum(1)
    return torch.stack([side + elongation, side - elongation, height], 1).exp()
