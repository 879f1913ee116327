"""A camera's intrinsics and distortion for the image that it really sends, and the ray through each pixel."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..util.arrays import Array

_LENSES_CACHED = 8
_SHAPE_TOLERANCE = 0.02  # between the aspect ratios of an image and of its calibration
_MAX_RAY_ERROR = 0.5  # pixels; where the model cannot be inverted this well, a pixel has no ray
_ITERATIONS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala")
_RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "brown", "radtan")
_MAX_COEFFICIENTS = 12  # radial, tangential and thin prism


@dataclass(frozen=True)
class Lens:
    """In pixels, with the center of the first at (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # in OpenCV's order; empty for none
    is_fisheye: bool = False

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def has_shape_of(self, width: int, height: int) -> bool:
        return abs(width * self.height / (height * self.width) - 1) < _SHAPE_TOLERANCE

    def resized(self, width: int, height: int) -> "Lens":
        """Scaled as ROS scales a calibration for binning."""
        across = width / self.width
        down = height / self.height
        scaled = replace(self, fx=self.fx * across, fy=self.fy * down, cx=self.cx * across, cy=self.cy * down)
        return replace(scaled, width=width, height=height)


def lens_of(info: Any, width: int, height: int, rectified: bool) -> Lens:
    """From a sensor_msgs/CameraInfo, for an image of this size that may be cropped, binned or resized."""
    lens = _calibrated(info, info.width or width, info.height or height, rectified)
    if (width, height) == (lens.width, lens.height):
        return lens
    roi = info.roi
    if roi.width and roi.height:
        lens = replace(lens, width=roi.width, height=roi.height, cx=lens.cx - roi.x_offset, cy=lens.cy - roi.y_offset)
    binned = lens.resized(max(lens.width // (info.binning_x or 1), 1), max(lens.height // (info.binning_y or 1), 1))
    if not (binned.has_shape_of(width, height) or lens.has_shape_of(width, height)):
        raise InputError(
            f"the image is {width} x {height}, and its camera info is for {binned.width} x {binned.height}: "
            "they do not belong together"
        )
    return lens.resized(width, height)


def _calibrated(info: Any, width: int, height: int, rectified: bool) -> Lens:
    """K and D describe the raw image, and P the rectified one. Some drivers fill in only one of them."""
    d, k, p = (getattr(info, name) for name in ("dkp" if hasattr(info, "k") else "DKP"))  # ROS 1 has capitals
    raw = Lens(width, height, fx=float(k[0]), fy=float(k[4]), cx=float(k[2]), cy=float(k[5]))
    ideal = Lens(width, height, fx=float(p[0]), fy=float(p[5]), cx=float(p[2]), cy=float(p[6]))
    usable = [lens for lens in (raw, ideal) if lens.fx > 0 and lens.fy > 0 and np.isfinite(lens.matrix).all()]
    if not usable:
        raise InputError("the camera info has no focal length: the camera is not calibrated")
    if rectified or usable[0] is ideal:
        return usable[-1]
    return _with_distortion(raw, info.distortion_model, [float(value) for value in d])


def _with_distortion(lens: Lens, model: str, values: list[float]) -> Lens:
    if not any(values):
        return lens
    is_fisheye = any(name in model.lower() for name in _FISHEYE_MODELS)
    is_radial = not model or any(name in model.lower() for name in _RADIAL_MODELS)
    if not (is_fisheye or is_radial) or not np.isfinite(values).all():
        raise InputError(f"the camera info's distortion, {model!r} with {values}, is unusable; use a rectified image")
    count = 4 if is_fisheye else _MAX_COEFFICIENTS
    return replace(lens, distortion=tuple(values + [0.0] * count)[:count], is_fisheye=is_fisheye)


@lru_cache(_LENSES_CACHED)
def pixel_rays(lens: Lens) -> Array:
    """(height * width, 2) float32: x and y of each pixel's ray at a depth of 1, or NaN if it has none."""
    pixels = np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), -1).reshape(-1, 2).astype(float)
    if not lens.distortion:
        return np.asarray((pixels - (lens.cx, lens.cy)) / (lens.fx, lens.fy), np.float32)
    distortion = np.array(lens.distortion)
    if lens.is_fisheye:
        rays = cv2.fisheye.undistortPoints(pixels[None], lens.matrix, distortion).reshape(-1, 2)
    else:
        undistorted = cv2.undistortImagePoints(pixels[None], lens.matrix, distortion, None, _ITERATIONS)
        rays = (undistorted.reshape(-1, 2) - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
    rays[np.abs(_projected(rays, lens) - pixels).max(1) > _MAX_RAY_ERROR] = np.nan
    return rays.astype(np.float32)


@lru_cache(_LENSES_CACHED)
def undistortion_map(lens: Lens) -> Array:
    """(height, width, 2) float32: for each pixel of the same camera without distortion, where it lies in the image."""
    rays = pixel_rays(replace(lens, distortion=()))
    return _projected(rays, lens).astype(np.float32).reshape(lens.height, lens.width, 2)


def _projected(rays: Array, lens: Lens) -> Array:
    """(N, 2) pixels of (N, 2) rays."""
    distortion = np.array(lens.distortion)
    if lens.is_fisheye:
        return cv2.fisheye.distortPoints(rays[None], lens.matrix, distortion).reshape(-1, 2)
    # cv2.projectPoints would also fill a Jacobian of 400 bytes a pixel.
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = distortion
    x, y = rays.T
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
    v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)
    return np.column_stack([lens.fx * u + lens.cx, lens.fy * v + lens.cy])
