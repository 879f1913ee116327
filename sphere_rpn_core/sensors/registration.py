"""Gives the points of a depth image their colors from a camera beside it.

The cloud stays in the depth camera's frame and keeps every point, since obstacles need its whole field of view.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..cloud.depth_image import back_project
from ..cloud.lens import Lens, undistortion_map
from ..errors import InputError
from ..util.arrays import Array
from ..util.jit import kernel
from ..vision.picture import Picture, Pinhole

UNSEEN = 128  # the gray of a point that is outside the color camera's view, or hidden from it
_PICTURE_SIDE = 640  # pixels along the longer side, roughly; the image model reads no more
_CELL = 1.5  # depth pixels across a cell of the z-buffer, so that a surface leaves no cell empty
_HIDDEN_PARALLAX = 1.5  # cells; points of one cell whose parallax differs by less are neighbors on one surface


def view_of(depth: Array, lens: Lens, color: Array | None) -> tuple[Cloud, Picture | None]:
    """The organized cloud and the picture of a depth image in metres, and a color image of the same view."""
    xyz = back_project(depth, lens)
    if color is None:
        return Cloud.of(point_columns(xyz, None), lens.height), None
    rgb, picture = register(xyz, lens, color, aligned_lens(lens, color), np.eye(4))
    return Cloud.of(point_columns(xyz, rgb), lens.height), picture


def aligned_lens(depth_lens: Lens, color: Array) -> Lens:
    """The lens of a color image that shows the same view as the depth image, at any resolution."""
    height, width = color.shape[:2]
    if not depth_lens.has_shape_of(width, height):
        raise InputError(
            f"the color image is {width} x {height} and the depth image {depth_lens.width} x {depth_lens.height}, "
            "so they are not aligned"
        )
    return depth_lens.resized(width, height)


def register(xyz: Array, depth_lens: Lens, color: Array, color_lens: Lens, to_color: Array) -> tuple[Array, Picture]:
    """(N, 3) uint8 for a depth image's (N, 3) points, and the picture. `to_color` (4, 4) takes points to its camera."""
    pixels, lens = _reduced(np.require(color, requirements=["C", "W"]), color_lens)
    is_real = np.ones(pixels.shape[:2], bool)
    if lens.distortion:
        sources = undistortion_map(lens)
        is_real = cv2.inRange(sources, np.full(2, -0.5), np.array([lens.width, lens.height]) - 0.5) > 0
        pixels = cv2.remap(pixels, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    picture = Picture(pixels, Pinhole(lens.fx, lens.fy, lens.cx, lens.cy), to_color)
    if color_lens == depth_lens and np.allclose(to_color, np.eye(4)):
        return color.reshape(-1, 3), picture

    cell = _CELL * max(lens.fx / depth_lens.fx, 1.0)
    baseline = max(float(np.linalg.norm(to_color[:3, 3])), 1e-9)
    margin = _HIDDEN_PARALLAX * cell / (baseline * lens.fx)
    projection = (lens.matrix @ to_color[:3]).astype(np.float32)
    return _sample_colors(xyz, projection, pixels, is_real, cell, margin), picture


def _reduced(color: Array, lens: Lens) -> tuple[Array, Lens]:
    """By a whole factor, which is several times faster than any other."""
    factor = round(max(lens.width, lens.height) / _PICTURE_SIDE)
    if not 1 < factor <= min(lens.width, lens.height):
        return color, lens
    width = lens.width // factor
    height = lens.height // factor
    pixels = cv2.resize(color[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    cx, cy = ((center + 0.5) / factor - 0.5 for center in (lens.cx, lens.cy))
    return pixels, replace(lens, width=width, height=height, fx=lens.fx / factor, fy=lens.fy / factor, cx=cx, cy=cy)


@kernel
def _sample_colors(xyz: Array, projection: Array, pixels: Array, is_real: Array, cell: float, margin: float) -> Array:
    """A point is hidden if another of its cell has an inverse depth that is greater by `margin`."""
    height, width = is_real.shape
    per_cell = np.float32(1 / cell)
    half = np.float32(0.5)
    columns = np.empty(len(xyz), np.float32)
    rows = np.empty(len(xyz), np.float32)
    inverse_depths = np.empty(len(xyz), np.float32)
    for point in range(len(xyz)):  # without branches, so that it is vectorized
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        u = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
        v = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
        w = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
        inverse_depths[point] = np.float32(1) / w
        columns[point] = u * inverse_depths[point] + half
        rows[point] = v * inverse_depths[point] + half

    nearest = np.zeros((int(height / cell) + 2, int(width / cell) + 2), np.float32)
    for point in range(len(xyz)):
        if inverse_depths[point] > 0 and 0 <= columns[point] < width and 0 <= rows[point] < height:
            i, j = int(rows[point] * per_cell), int(columns[point] * per_cell)
            nearest[i, j] = max(nearest[i, j], inverse_depths[point])
        else:
            inverse_depths[point] = 0

    rgb = np.full((len(xyz), 3), UNSEEN, np.uint8)
    for point in range(len(xyz)):
        if inverse_depths[point] > 0:
            i, j = int(rows[point] * per_cell), int(columns[point] * per_cell)
            row, column = int(rows[point]), int(columns[point])
            if is_real[row, column] and nearest[i, j] - inverse_depths[point] <= margin:
                for channel in range(3):
                    rgb[point, channel] = pixels[row, column, channel]
    return rgb
