"""Ties points to the patches of their picture: what shape each patch has, and which patches speak for each point."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..cloud.gravity import GravityFrame
from ..util.arrays import Array
from ..util.jit import kernel
from .picture import Picture

PATCH_SHAPE_CHANNELS = 5
_DEPTH_TOLERANCE = 0.12  # of the logarithm of depth: a patch that much nearer or farther than a point counts half
_EDGE = 0.02  # of the picture's size, by which a point may lie outside it and still be read


class Projected(NamedTuple):
    """Points as the picture sees them."""

    place: Array  # (N, 2) across and down, from 0 to 1
    log_depth: Array  # (N,)
    position: Array  # (N, 3) metres in the gravity-aligned frame


class Taps(NamedTuple):
    """For each point, the four patches around it."""

    patch: Tensor  # (N, 4) row by row
    weight: Tensor  # (N, 4), which sum to 1


def project(picture: Picture, positions: Array, gravity_frame: GravityFrame) -> tuple[Array, Projected]:
    """The rows of those `positions` (N, 3), in the gravity-aligned frame, that the picture shows, and where."""
    height, width, _ = picture.pixels.shape
    fx, fy, cx, cy = picture.camera
    camera = np.array([fx / width, fy / height, (cx + 0.5) / width, (cy + 0.5) / height])
    rows, place, log_depth = _project(positions, picture.to_camera @ gravity_frame.inverse, camera)
    return rows, Projected(place, log_depth, positions.take(rows, 0))


@kernel
def _project(positions: Array, matrix: Array, camera: Array) -> tuple[Array, Array, Array]:
    rows = np.empty(len(positions), np.int64)
    place = np.empty((len(positions), 2), np.float32)
    depths = np.empty(len(positions), np.float32)
    count = 0
    for row in range(len(positions)):
        x, y, z = positions[row, 0], positions[row, 1], positions[row, 2]
        depth = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
        across = camera[0] * (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]) / depth + camera[2]
        down = camera[1] * (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]) / depth + camera[3]
        rows[count] = row
        place[count, 0], place[count, 1] = across, down
        depths[count] = depth
        count += depth > 0 and abs(across - 0.5) < 0.5 + _EDGE and abs(down - 0.5) < 0.5 + _EDGE
    return rows[:count], place[:count], np.log(depths[:count])


def patch_shapes(points: Projected, rows: int, columns: int) -> Tensor:
    """(rows, columns, PATCH_SHAPE_CHANNELS): whether a patch has depth, its logarithm, height, slope and roughness."""
    return torch.from_numpy(_patch_shapes(*points, rows, columns))


@kernel
def _patch_shapes(place: Array, log_depth: Array, position: Array, rows: int, columns: int) -> Array:
    sums = np.zeros((rows, columns, 6))  # weight, x, y, z, the logarithm of depth and its square
    for point in range(len(place)):
        row = min(max(int(place[point, 1] * rows), 0), rows - 1)
        column = min(max(int(place[point, 0] * columns), 0), columns - 1)
        weight = np.exp(-2.0 * log_depth[point])  # points are voxels, of which a near one fills more of its patch
        x, y, z = position[point, 0], position[point, 1], position[point, 2]
        for channel, value in enumerate((np.float32(1), x, y, z, log_depth[point], log_depth[point] ** 2)):
            sums[row, column, channel] += weight * np.float64(value)
    means = sums / np.maximum(sums[:, :, :1], 1e-12)
    shapes = np.zeros((rows, columns, PATCH_SHAPE_CHANNELS), np.float32)
    for row in range(rows):
        for column in range(columns):
            if means[row, column, 0] == 0:
                continue
            shapes[row, column, 0] = 1
            shapes[row, column, 1] = means[row, column, 4]
            shapes[row, column, 2] = means[row, column, 3]
            shapes[row, column, 3] = _levelness(means, row, column)
            shapes[row, column, 4] = np.sqrt(max(means[row, column, 5] - means[row, column, 4] ** 2, 0))
    return shapes


@kernel
def _levelness(means: Array, row: int, column: int) -> float:
    """The vertical part of a patch's normal, from the patches around it."""
    ax, ay, az = _span(means, row, column, 0, 1)
    bx, by, bz = _span(means, row, column, 1, 0)
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    return float(abs(z) / (np.sqrt(x * x + y * y + z * z) + 1e-12))


@kernel
def _span(means: Array, row: int, column: int, down: int, across: int) -> tuple[float, float, float]:
    """From the patch before to the one after. The patch itself stands in for one that has no depth."""
    first = means[max(row - down, 0), max(column - across, 0)]
    last = means[min(row + down, means.shape[0] - 1), min(column + across, means.shape[1] - 1)]
    first = first if first[0] else means[row, column]
    last = last if last[0] else means[row, column]
    return last[1] - first[1], last[2] - first[2], last[3] - first[3]


def patch_coverage(picture: Picture, voxels: Projected, voxel_size: float, rows: int, columns: int) -> Array:
    """(N,) the share of a patch that each voxel fills. Voxels that noise has piled up along a ray divide it."""
    height, width, _ = picture.pixels.shape
    patches_at_one_meter = abs(picture.camera.fx * picture.camera.fy) * voxel_size**2 * rows / height * columns / width
    area = patches_at_one_meter * np.exp(-2 * voxels.log_depth)
    across, down = (voxels.place.clip(0, 0.999) * np.array([columns, rows], np.float32)).astype(np.int32).T
    patch = down * columns + across
    return np.asarray(area / np.bincount(patch, area).clip(1)[patch])


def taps_of(points: Projected, shapes: Tensor) -> tuple[Taps, Tensor]:
    """Bilinear, but a patch at another depth counts less, so that an object's class stays off the wall behind it.

    Also gives each point's match (N,): from 1 amid patches at its own depth, to 0 where they show something else.
    """
    patch, weight, match = map(torch.from_numpy, _taps(points.place, points.log_depth, shapes.numpy()))
    return Taps(patch, weight), match


@kernel
def _taps(place: Array, log_depth: Array, shapes: Array) -> tuple[Array, Array, Array]:
    rows, columns, _ = shapes.shape
    patch = np.empty((len(place), 4), np.int32)
    weight = np.empty((len(place), 4), np.float32)
    match = np.empty(len(place), np.float32)
    for point in range(len(place)):
        across = min(max(place[point, 0] * columns - 0.5, 0), columns - 1.001)
        down = min(max(place[point, 1] * rows - 0.5, 0), rows - 1.001)
        total = at_most = 0.0
        for corner in range(4):
            row = int(down) + corner // 2
            column = int(across) + corner % 2
            gap = (shapes[row, column, 1] - log_depth[point]) / _DEPTH_TOLERANCE if shapes[row, column, 0] else 2.0
            nearness = (1.02 - abs(down - row)) * (1.02 - abs(across - column))
            share = nearness / (1 + gap * gap)
            patch[point, corner] = row * columns + column
            weight[point, corner] = share
            total += share
            at_most += nearness
        for corner in range(4):
            weight[point, corner] /= total
        match[point] = total / at_most
    return patch, weight, match
