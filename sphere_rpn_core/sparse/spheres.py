"""Sphere IoU on tensors."""

import torch
from torch import Tensor

from .formulas import overlap

MIN_DISTANCE = 1e-6  # metres; `overlap` divides by the distance


def sphere_iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU of (..., 4) spheres as center and radius. Values and gradients are finite for every pair."""
    one = first[..., 3]
    other = second[..., 3]
    distance = ((first[..., :3] - second[..., :3]).square().sum(-1) + MIN_DISTANCE**2).sqrt()
    clamped = torch.minimum(torch.maximum(distance, (one - other).abs()), one + other)
    iou: Tensor = overlap(clamped, one, other)
    return iou.clamp(0, 1)
