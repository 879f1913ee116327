"""Formulas in bare operators, so that torch, Numba and Triton all run this one text."""

from typing import Any

AXIS_BITS = 18  # a key is the scan's index in its batch, then three interleaved axes
HALF_EXTENT = 1 << (AXIS_BITS - 1)  # voxels from the origin to the edge of the grid


def spread(value: Any) -> Any:
    """Puts two zero bits before each bit of an int64, for Morton keys."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


def overlap(distance: Any, first: Any, second: Any) -> Any:
    """IoU of two spheres by their radii (equations 4 and 5).

    Equation 4 holds for a positive `distance` from |first - second| to first + second. At those ends it gives the
    values of nested and of disjoint spheres, so callers clamp to them.
    """
    both = first + second
    gap = first - second
    depth = both - distance
    shared = depth * depth * (distance + 2 * both - 3 * gap * gap / distance) / 16
    return shared / (first * first * first + second * second * second - shared)


def claim(score: Any, probability: Any, miss_squared: Any, radius: Any, sharpness: Any) -> Any:
    """How strongly a sphere claims a voxel, whose vote for its object's center misses the sphere's by some distance."""
    falloff = 1 + sharpness * miss_squared / (radius * radius)
    return score * probability / (falloff * falloff)
