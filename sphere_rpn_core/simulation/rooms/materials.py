"""Surface colours and their procedural patterns."""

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


def material(dice: Rng, kinds: str) -> Material:
    """A material of one of the blank-separated `kinds`; name a kind twice to make it likelier."""
    kind = dice.pick(kinds.split())
    tint = dice.numpy.normal(0, 1, 3)
    grain = np.full(3, dice(4, 25))
    contrast, colorful, glow, dropout = dice(0, 0.015), 0.0, 0.0, 0.0
    if kind == "white":
        color = dice(0.72, 0.95) + np.array([1, 0.3, -1]) * dice(-0.01, 0.06) + 0.006 * tint
    elif kind == "paint":
        color = dice(0.5, 0.85) + np.array([1, 0.2, -1]) * dice(-0.04, 0.13) + 0.045 * tint
    elif kind == "wood":
        warmth = dice(0, 1)
        color = np.array([1, 0.5 + 0.33 * warmth, 0.28 + 0.35 * warmth]) * (dice(0.15, 0.5) + 0.4 * warmth)
        contrast, grain[dice.count(0, 2)] = dice(0.02, 0.14), 1.5
    elif kind == "dark":
        color, dropout = dice(0.04, 0.22) + 0.012 * tint, dice(0, 0.15) * dice.chance(0.3)
    elif kind == "metal":
        color, contrast, grain = dice(0.3, 0.7) + 0.012 * tint, dice(0.05, 0.25), grain / 4
        dropout = dice(0, 0.2) * dice.chance(0.4)
    elif kind == "stone":
        color = dice(0.12, 0.8) * np.array([1, dice(0.85, 1), dice(0.7, 1)])
        contrast, grain = dice(0.03, 0.25), grain * 2
    elif kind == "fabric":
        color = dice(0.12, 0.7) * (1 + np.array([1, 0, -1]) * dice(-0.1, 0.25) + tint * dice(0, 0.3))
        contrast = dice(0.02, 0.1)
    elif kind == "pattern":
        color, contrast, colorful = dice(0.25, 0.8) + 0.09 * tint, dice(0.1, 0.4), dice(0, 0.15)
        grain[dice.count(0, 2)] *= dice.pick([1, 1, 0.02])
    elif kind == "art":
        color, contrast, colorful = dice(0.2, 0.7) + 0.07 * tint, dice(0.2, 0.55), dice(0.01, 0.14)
    elif kind == "bright":
        color, contrast = dice(0.25, 0.7) + 0.2 * tint, dice(0, 0.25)
    elif kind == "daylight":
        color = dice(0.7, 1.3) + np.array([-0.05, 0, 0.06]) * dice(0, 1)
        contrast, colorful, glow, grain = dice(0, 0.3), dice(0, 0.05), 1.0, grain / 2
    else:
        raise KeyError(kind)
    red, green, blue = color.clip(0.02)
    return Material(red, green, blue, contrast, colorful, grain[0], grain[1], grain[2], glow, dropout)
