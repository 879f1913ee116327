"""A coarse summary of a cloud's surfaces, from which up and the floor are found."""

from typing import NamedTuple

import numpy as np

from ..geometry.downsample import group_by_voxel
from ..util.arrays import Array
from ..util.jit import inlined, kernel

_SAMPLE = 12_000  # points that are enough for a room
_MAX_STRIDE = 48  # so that a building gives more of them
_CELL = 0.2  # metres, in a scan
_CELL_AT_ONE_METER = 0.12  # metres; around a sensor, cells grow with the root of the range, as noise and gaps do
_MIN_POINTS = 5  # in a cell that has a normal
_MIN_MEAN_POINTS = 2.5  # in a cell, under which a finer sample is taken
_MIN_FLAT_SHARE = 0.25  # of the points; a sensor so noisy that fewer lie in flat cells gets larger ones
_MAX_THICKNESS = 0.08  # of a flat cell: the variance across its plane, as a share of that along it
_MIN_WIDTH = 0.07  # of a flat cell: the lesser variance along its plane, as a share of the greater; a line has none


class Surfels(NamedTuple):
    """One row for each occupied cell."""

    center: Array  # (P, 3)
    normal: Array  # (P, 3); zero where the cell is not flat
    area: Array  # (P,) square metres
    points: Array  # (P,) how many it has


class SurfelFit(NamedTuple):
    """Relative to the origin that it was made for, which its normals face."""

    points: Array  # (S, 3)
    surfels: Surfels
    surfel_of_point: Array  # (S,)


def sample_points(xyz: Array, finer: int = 1) -> Array:
    """(S, 3) float64: valid points, spread evenly through the cloud's order."""
    stride = min(len(xyz) // _SAMPLE, _MAX_STRIDE) // finer | 1
    sample: Array = _valid_points(xyz, stride)
    if len(sample) < _SAMPLE // 4 and stride > 1:  # most pixels have no depth
        sample = _valid_points(xyz, stride * len(sample) // _SAMPLE | 1)
    return sample


def fit_surfels(xyz: Array, sample: Array, origin: Array, around_sensor: bool) -> SurfelFit:
    """From a `sample` of `xyz`, or from more of its points if those are too few for each cell to show its plane."""
    fit = _fit(sample - origin if origin.any() else sample, around_sensor)
    if len(sample) < min(_MIN_MEAN_POINTS * len(fit.surfels.center), len(xyz) / 2):
        return _fit(sample_points(xyz, finer=8) - origin, around_sensor)
    if around_sensor and fit.surfels.points @ fit.surfels.normal.any(1) < _MIN_FLAT_SHARE * len(sample):
        return _fit(fit.points, around_sensor, coarser=2)
    return fit


def _fit(points: Array, around_sensor: bool, coarser: int = 1) -> SurfelFit:
    size = coarser * (_CELL_AT_ONE_METER if around_sensor else _CELL)
    # Half a cell, or an image's middle row would fall to one side or the other with the sign of its axis.
    cells = _shrunk_with_range(points, size / 2) if around_sensor else points
    surfel_of_point, first_points = group_by_voxel(cells, size)
    return SurfelFit(points, Surfels(*_fit_planes(points, surfel_of_point, len(first_points))), surfel_of_point)


@inlined
def least_direction(moments: tuple[float, ...], x: float, y: float, z: float) -> tuple[float, float, float]:
    """Turns (x, y, z) towards the least eigenvector of the matrix xx yy zz xy xz yz: one step of inverse iteration."""
    xx, yy, zz, xy, xz, yz = moments
    u = (yy * zz - yz * yz) * x + (xz * yz - xy * zz) * y + (xy * yz - xz * yy) * z
    v = (xz * yz - xy * zz) * x + (xx * zz - xz * xz) * y + (xy * xz - yz * xx) * z
    w = (xy * yz - xz * yy) * x + (xy * xz - yz * xx) * y + (xx * yy - xy * xy) * z
    scale = 1 / (np.sqrt(u * u + v * v + w * w) + 1e-300)
    return u * scale, v * scale, w * scale


@kernel
def _valid_points(xyz: Array, stride: int) -> Array:
    points = np.empty((len(xyz) // stride + 1, 3))
    count = 0
    for index in range(len(xyz) // stride):
        jitter = (index * 2654435761 & 0xFFFFFFFF) * stride >> 32  # or whole image columns would be picked
        row = index * stride + jitter
        x, y, z = xyz[row, 0], xyz[row, 1], xyz[row, 2]
        points[count, 0], points[count, 1], points[count, 2] = x, y, z
        size = abs(x) + abs(y) + abs(z)
        count += (size > 0) & (size < 1e12)
    return points[:count]


@kernel
def _shrunk_with_range(points: Array, shift: float) -> Array:
    shrunk = np.empty(points.shape)
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        scale = 1 / np.sqrt(np.sqrt(np.float32(x * x + y * y + z * z + 1e-12)))
        shrunk[row, 0], shrunk[row, 1], shrunk[row, 2] = x * scale + shift, y * scale + shift, z * scale + shift
    return shrunk


@kernel
def _fit_planes(points: Array, surfel_of_point: Array, count: int) -> tuple[Array, Array, Array, Array]:
    sums = np.zeros((count, 10))
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        surfel = np.uint32(surfel_of_point[point])
        terms = (1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)
        for column in range(10):
            sums[surfel, column] += terms[column]

    centers = np.empty((count, 3))
    normals = np.zeros((count, 3))
    areas = np.empty(count)
    counts = np.empty(count)
    for row in range(count):
        counts[row] = sums[row, 0]
        each = 1 / sums[row, 0]
        x, y, z = sums[row, 1] * each, sums[row, 2] * each, sums[row, 3] * each
        centers[row, 0], centers[row, 1], centers[row, 2] = x, y, z
        xx, yy, zz = sums[row, 4] * each - x * x, sums[row, 5] * each - y * y, sums[row, 6] * each - z * z
        xy, xz, yz = sums[row, 7] * each - x * y, sums[row, 8] * each - x * z, sums[row, 9] * each - y * z
        minors = (yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy)
        variance = np.sqrt(abs(minors[0] + minors[1] + minors[2]))  # along the plane: the mean of its two directions
        areas[row] = 12 * variance  # as for a rectangle
        if counts[row] < _MIN_POINTS or variance**2 <= _MIN_WIDTH * (xx + yy + zz) ** 2:
            continue
        greatest = max(minors[0], minors[1], minors[2])
        u, v, w = 1.0 * (minors[0] == greatest), 1.0 * (minors[1] == greatest), 1.0 * (minors[2] == greatest)
        for _ in range(2):
            u, v, w = least_direction((xx, yy, zz, xy, xz, yz), u, v, w)
        thickness = xx * u * u + yy * v * v + zz * w * w + 2 * (xy * u * v + xz * u * w + yz * v * w)
        if thickness < _MAX_THICKNESS * variance:
            sign = -1.0 if u * x + v * y + w * z > 0 else 1.0
            normals[row, 0], normals[row, 1], normals[row, 2] = sign * u, sign * v, sign * w
    return centers, normals, areas, counts
