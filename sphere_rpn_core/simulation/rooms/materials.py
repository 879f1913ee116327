"""Surface colors and their procedural patterns."""

from typing import NamedTuple

import numpy as np

from .rng import Rng


class Material(NamedTuple):
    red: float  # 0 to 1, as a camera shows it in even light
    green: float
    blue: float
    contrast: float = 0.02  # of the pattern's brightness
    colorful: float = 0.0  # of the pattern's hue
    grain_x: float = 5.0  # pattern cells a metre
    grain_y: float = 5.0
    grain_z: float = 5.0
    glow: float = 0.0  # 1 ignores the room's light, as daylight in a window does
    dropout: float = 0.0  # share of the surface that returns no depth

    def shaded(self, factor: float) -> "Material":
        return self._replace(red=self.red * factor, green=self.green * factor, blue=self.blue * factor)


def material(rng: Rng, kinds: str) -> Material:
    """A material of one of the blank-separated `kinds`; name a kind twice to make it likelier."""
    kind = rng.pick(kinds.split())
    tint = rng.numpy.normal(0, 1, 3)
    grain = np.full(3, rng(4, 25))
    contrast = rng(0, 0.015)
    colorful = 0.0
    glow = 0.0
    dropout = 0.0
    if kind == "white":
        color = rng(0.72, 0.95) + np.array([1, 0.3, -1]) * rng(-0.01, 0.06) + 0.006 * tint
    elif kind == "paint":
        color = rng(0.5, 0.85) + np.array([1, 0.2, -1]) * rng(-0.04, 0.13) + 0.045 * tint
    elif kind == "wood":
        warmth = rng(0, 1)
        color = np.array([1, 0.5 + 0.33 * warmth, 0.28 + 0.35 * warmth]) * (rng(0.15, 0.5) + 0.4 * warmth)
        contrast = rng(0.02, 0.14)
        grain[rng.count(0, 2)] = 1.5
    elif kind == "dark":
        color = rng(0.04, 0.22) + 0.012 * tint
        dropout = rng(0, 0.15) * rng.chance(0.3)
    elif kind == "metal":
        color = rng(0.3, 0.7) + 0.012 * tint
        contrast = rng(0.05, 0.25)
        grain = grain / 4
        dropout = rng(0, 0.2) * rng.chance(0.4)
    elif kind == "stone":
        color = rng(0.12, 0.8) * np.array([1, rng(0.85, 1), rng(0.7, 1)])
        contrast = rng(0.03, 0.25)
        grain = grain * 2
    elif kind == "fabric":
        color = rng(0.12, 0.7) * (1 + np.array([1, 0, -1]) * rng(-0.1, 0.25) + tint * rng(0, 0.3))
        contrast = rng(0.02, 0.1)
    elif kind == "denim":
        color = rng(0.2, 0.6) * np.array([0.55, 0.7, 1])
        contrast = rng(0.03, 0.12)
    elif kind == "pattern":
        color = rng(0.25, 0.8) + 0.09 * tint
        contrast = rng(0.1, 0.4)
        colorful = rng(0, 0.15)
        grain[rng.count(0, 2)] *= rng.pick([1, 1, 0.02])
    elif kind == "art":
        color = rng(0.2, 0.7) + 0.07 * tint
        contrast = rng(0.2, 0.55)
        colorful = rng(0.01, 0.14)
    elif kind == "bright":
        color = rng(0.25, 0.7) + 0.2 * tint
        contrast = rng(0, 0.25)
    elif kind == "daylight":
        color = rng(0.7, 1.3) + np.array([-0.05, 0, 0.06]) * rng(0, 1)
        contrast = rng(0, 0.3)
        colorful = rng(0, 0.05)
        glow = 1.0
        grain = grain / 2
    else:
        raise KeyError(kind)
    red, green, blue = color.clip(0.02)
    return Material(red, green, blue, contrast, colorful, grain[0], grain[1], grain[2], glow, dropout)
