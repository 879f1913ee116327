"""Clouds from depth images."""

import numpy as np

from ..util.arrays import Array
from ..util.jit import kernel
from .lens import Lens, pixel_rays


def project_depth(depth: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    """As `back_project`, for a pinhole."""
    height, width = depth.shape
    return back_project(depth, Lens(width, height, fx, fy, cx, cy))


def back_project(depth: Array, lens: Lens) -> Array:
    """(height * width, 3) float32 in optical axes, from a depth image in metres. No depth gives the origin or NaN."""
    return np.asarray(_along_rays(np.require(depth, np.float32, ["C", "W"]).ravel(), pixel_rays(lens)))


@kernel
def _along_rays(depth: Array, rays: Array) -> Array:
    xyz = np.empty((len(rays), 3), np.float32)
    for pixel in range(len(rays)):
        xyz[pixel, 0] = depth[pixel] * rays[pixel, 0]
        xyz[pixel, 1] = depth[pixel] * rays[pixel, 1]
        xyz[pixel, 2] = depth[pixel] + np.float32(0) * rays[pixel, 0]  # NaN too, for a pixel without a ray
    return xyz
