"""A coarse summary of a cloud's surfaces, from which up and the floor are found."""

from typing import NamedTuple

import numpy as np

from ..geometry.downsample import group_by_voxel
from ..util.arrays import Array
from ..util.jit import kernel

_CELL = 0.2  # metres
_SAMPLE = 16_000  # points that are enough for a room
_DIRECTIONS = 128  # bins to a quarter turn


class Surfels(NamedTuple):
    """One row for each occupied cell."""

    center: Array  # (P, 3)
    normal: Array  # (P, 3), of either sign; zero where the cell is not flat


def sample_points(xyz: Array, finer: int = 1) -> Array:
    """(S, 3) float64: valid points, spread evenly through the cloud's order."""
    step = min(len(xyz) // _SAMPLE, 40) // finer | 1
    sample: Array = _valid_points(xyz, step)
    if len(sample) < _SAMPLE // 8 and step > 1:
        sample = _valid_points(xyz, 1)
    return sample


def estimate_surfels(xyz: Array, sample: Array, origin: Array) -> Surfels:
    """From a `sample` of `xyz`, or from more of its points if those are too few for each cell to show its plane."""
    surfels = surfels_of(sample, origin)
    if len(sample) < min(2.5 * len(surfels.center), len(xyz) / 2):
        return surfels_of(sample_points(xyz, finer=8), origin)
    return surfels


def surfels_of(points: Array, origin: Array) -> Surfels:
    """With centres relative to `origin`."""
    return Surfels(*_fit_surfels(points - origin))


@kernel
def _valid_points(xyz: Array, step: int) -> Array:
    points, count = np.empty((len(xyz) // step + 1, 3)), 0
    for index in range(len(xyz) // step):
        row = index * step + (index * 2654435761 >> 16) % step  # jittered, or whole image columns would be picked
        x, y, z = xyz[row, 0], xyz[row, 1], xyz[row, 2]
        points[count, 0], points[count, 1], points[count, 2] = x, y, z
        count += 0 < abs(x) + abs(y) + abs(z) < 1e12
    return points[:count]


@kernel
def _fit_surfels(points: Array) -> tuple[Array, Array]:
    voxel_of_point, first_points = group_by_voxel(points, _CELL)
    count = len(first_points)
    sums = np.zeros((count, 10))
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        for column, value in enumerate((1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)):
            sums[voxel_of_point[point], column] += value
    centers, normals = np.empty((count, 3)), np.zeros((count, 3))
    for row in range(count):
        s, n = sums[row], sums[row, 0]
        x, y, z = s[1] / n, s[2] / n, s[3] / n
        centers[row, 0], centers[row, 1], centers[row, 2] = x, y, z
        xx, yy, zz = s[4] / n - x * x, s[5] / n - y * y, s[6] / n - z * z
        xy, xz, yz = s[7] / n - x * y, s[8] / n - x * z, s[9] / n - y * z
        # The covariance's adjugate is dominated by the direction of least variance.
        a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        d, e, f = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - yz * xx
        u, v, w = (a, d, e) if a >= max(b, c) else (d, b, f) if b >= c else (e, f, c)
        u, v, w = a * u + d * v + e * w, d * u + b * v + f * w, e * u + f * v + c * w
        area, thickness = a + b + c, (xx * a + xy * d + xz * e) / (a + b + c + 1e-30)
        if n >= 5 and area > 0.025**4 and thickness < 0.06 * np.sqrt(area):
            length = np.sqrt(u * u + v * v + w * w)
            normals[row, 0], normals[row, 1], normals[row, 2] = u / length, v / length, w / length
    return centers, normals


@kernel
def seen_from_origin(points: Array) -> bool:
    """Whether a sensor at the origin could have seen these points: few of them lie behind others."""
    points = points[:: max(1, len(points) // 6000)]
    nearest = np.full((6, _DIRECTIONS, _DIRECTIONS), np.inf, np.float32)  # the faces of a cube around the origin
    ranges, shared, hidden = np.empty(len(points)), 0, 0
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        face, depth, u, v = (
            (0, x, y, z) if abs(x) >= max(abs(y), abs(z)) else (2, y, x, z) if abs(y) >= abs(z) else (4, z, x, y)
        )
        half = (_DIRECTIONS - 1) / 2
        face, i, j = face + (depth < 0), int((u / depth + 1) * half), int((v / depth + 1) * half)
        ranges[row], before = np.sqrt(x * x + y * y + z * z), nearest[face, i, j]
        if before < np.inf:
            shared += 1
            hidden += abs(ranges[row] - before) > 0.2 + 0.06 * min(before, 5)
        nearest[face, i, j] = min(before, ranges[row])
    return bool(hidden <= 0.18 * shared and np.median(ranges) < 15)
