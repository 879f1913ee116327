"""The paper's central claim (its figure 1): under the same error, a sphere keeps more of an object than a box."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..util.arrays import Array

SHAPES = {"flat (a picture)": (1.0, 0.05, 0.7), "bulky (an armchair)": (0.8, 0.8, 0.9)}  # metres


def points_kept(size: tuple[float, ...], degrees: float, meters: float) -> tuple[float, float]:
    """The shares of a box-shaped object's surface inside its sphere and inside its box, once both are off by an error.

    The rotation is about the vertical, and the translation in any direction.
    """
    rng, half = np.random.default_rng(0), np.array(size) / 2
    points, face = rng.uniform(-1, 1, (20_000, 3)), rng.choice(3, 20_000, p=(1 / half) / (1 / half).sum())
    points[np.arange(len(points)), face] = np.sign(points[np.arange(len(points)), face]) * 0.98
    shift: Array = rng.normal(size=points.shape)
    moved = points * half - meters * shift / np.linalg.norm(shift, axis=1, keepdims=True)
    in_sphere = np.linalg.norm(moved, axis=1) <= np.linalg.norm(points * half, axis=1).max()
    in_box = (np.abs(Rotation.from_euler("z", degrees, degrees=True).apply(moved)) <= half).all(1)
    return float(in_sphere.mean()), float(in_box.mean())


def kept_by_error() -> dict[str, dict[str, tuple[list[float], list[float]]]]:
    """For each kind of error, each shape's curves in percent."""
    steps, curves = np.linspace(0, 1, 13), {}
    for error, most in (("rotation (degrees)", (30, 0)), ("translation (metres)", (0, 0.3))):
        kept = {
            shape: 100 * np.array([points_kept(size, *step * np.array(most)) for step in steps])
            for shape, size in SHAPES.items()
        }
        curves[error] = {
            f"{bound}, {shape}": ((steps * max(most)).tolist(), values[:, column].tolist())
            for shape, values in kept.items()
            for column, bound in enumerate(("sphere", "box"))
        }
    return curves
