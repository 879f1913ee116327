"""sensor_msgs/Image layouts, and clouds from depth images."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .cloud import Cloud, point_columns

_DEPTH = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_COLOR = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0] * 3),
}


def project_depth(depth: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    """(height * width, 3) float32 in optical axes, from a depth image in metres. No depth gives the origin or NaN."""
    u, v = np.arange(depth.shape[1]), np.arange(depth.shape[0])[:, None]
    columns = [depth * ((u - cx) / fx).astype(np.float32), depth * ((v - cy) / fy).astype(np.float32), depth]
    return np.stack(columns, -1, dtype=np.float32).reshape(-1, 3)


def depth_pixels(image: Any) -> Array:
    """(height, width) metres."""
    if image.encoding not in _DEPTH:
        raise InputError(f"depth encoding {image.encoding!r} is not one of {', '.join(_DEPTH)}")
    kind, unit = _DEPTH[image.encoding]
    return np.asarray(
        _pixels(image, np.dtype((">" if image.is_bigendian else "<") + kind), 1)[..., 0] * np.float32(unit)
    )


def color_pixels(image: Any) -> Array:
    """(height, width, 3) uint8."""
    if image.encoding not in _COLOR:
        raise InputError(f"colour encoding {image.encoding!r} is not one of {', '.join(_COLOR)}")
    channels, order = _COLOR[image.encoding]
    return _pixels(image, np.dtype("u1"), channels)[..., order]


def _pixels(image: Any, kind: np.dtype[Any], channels: int) -> Array:
    if image.step < image.width * channels * kind.itemsize or len(image.data) < image.height * image.step:
        raise InputError(f"the image's data is cut short: {len(image.data):,} bytes for {image.width} x {image.height}")
    strides = (image.step, channels * kind.itemsize, kind.itemsize)
    return np.ndarray((image.height, image.width, channels), kind, image.data, strides=strides)


def from_images(depth: Array, color: Array | None, matrix: Array) -> Cloud:
    """An organised cloud from depth in metres, colour aligned to it, and the 3 x 3 camera matrix, flat."""
    if not matrix[0] > 0 < matrix[4]:
        raise InputError("the camera info has no focal length: the camera is not calibrated")
    xyz = project_depth(depth, matrix[0], matrix[4], matrix[2], matrix[5])
    return Cloud.of(point_columns(xyz, None if color is None else color.reshape(-1, 3)), len(depth))
