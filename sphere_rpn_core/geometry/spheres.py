"""Bounding spheres."""

import numpy as np

from ..util.arrays import Array

MIN_RADIUS = 0.05  # metres, of a true sphere and of a reported one


def bounding_sphere(points: Array) -> Array:
    """Equation 1: (4,) the mean of the points (N, 3), and the distance to the farthest."""
    center = points.mean(0)
    radius = np.linalg.norm(points - center, axis=1).max()
    return np.append(center, max(radius, MIN_RADIUS))
