"""The paper's central claim (its figure 1): under the same error, a sphere keeps more of an object than a box."""

import numpy as np

from ..geometry.rigid import yaw_rotation
from ..util.arrays import Array

SHAPES = {"flat (a picture)": (1.0, 0.05, 0.7), "bulky (an armchair)": (0.8, 0.8, 0.9)}  # metres
_POINTS = 20_000
_INSET = 0.98  # the surface lies just inside the box, so that without an error all of it is kept
_MAX_DEGREES = 30
_MAX_METERS = 0.3
_STEPS = 13


def points_kept(size: tuple[float, ...], degrees: float, meters: float) -> tuple[float, float]:
    """The shares of a box-shaped object's surface inside its sphere and inside its box, once both are off by an error.

    The rotation is about the vertical, and the translation in any direction.
    """
    rng = np.random.default_rng(0)
    half = np.array(size) / 2
    points = rng.uniform(-1, 1, (_POINTS, 3))
    face = rng.choice(3, _POINTS, p=(1 / half) / (1 / half).sum())  # in proportion to the faces' areas
    rows = np.arange(_POINTS)
    points[rows, face] = np.sign(points[rows, face]) * _INSET
    shift: Array = rng.normal(size=points.shape)
    moved = points * half - meters * shift / np.linalg.norm(shift, axis=1, keepdims=True)
    in_sphere = np.linalg.norm(moved, axis=1) <= np.linalg.norm(points * half, axis=1).max()
    in_box = (np.abs(moved @ yaw_rotation(np.radians(degrees)).T) <= half).all(1)
    return float(in_sphere.mean()), float(in_box.mean())


def kept_by_error() -> dict[str, dict[str, tuple[list[float], list[float]]]]:
    """For each kind of error, each shape's curves in percent."""
    degrees = np.linspace(0, _MAX_DEGREES, _STEPS).tolist()
    meters = np.linspace(0, _MAX_METERS, _STEPS).tolist()
    rotated = {}
    shifted = {}
    for shape, size in SHAPES.items():
        after_rotation = [points_kept(size, error, 0) for error in degrees]
        after_shift = [points_kept(size, 0, error) for error in meters]
        for column, bound in enumerate(("sphere", "box")):
            rotated[f"{bound}, {shape}"] = degrees, [100 * kept[column] for kept in after_rotation]
            shifted[f"{bound}, {shape}"] = meters, [100 * kept[column] for kept in after_shift]
    return {"rotation (degrees)": rotated, "translation (metres)": shifted}
