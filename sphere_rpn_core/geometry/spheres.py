"""Bounding spheres."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel

MIN_RADIUS = 0.05  # metres, of a true sphere and of a reported one


@kernel
def bounding_sphere(points: Array) -> Array:
    """Equation 1: (4,) the mean of the points (N, 3), and the distance to the farthest."""
    x, y, z = points[:, 0].mean(), points[:, 1].mean(), points[:, 2].mean()
    squared_radius = MIN_RADIUS**2
    for point in points:
        squared_radius = max(squared_radius, (point[0] - x) ** 2 + (point[1] - y) ** 2 + (point[2] - z) ** 2)
    return np.array((float(x), float(y), float(z), np.sqrt(squared_radius)))
