"""From voxels' owners to points' labels and objects' boxes. Runs on the host."""

import numpy as np

from ..arrays import Array
from ..compiled import kernel

MIN_RADIUS = 0.05  # metres, of a true sphere and of a reported one
_HEADINGS = 30  # tried in a quarter turn
_STRAY = 0.015  # share of an object's voxels that may stick out of each side of its box


@kernel
def label_points(voxel_of_point: Array, owner: Array, semantic: Array, rank: Array) -> tuple[Array, Array, Array]:
    """Each point's object and class, and each object's count of points. `rank` numbers the spheres that are kept."""
    # Both answers in one word for each voxel; the first is for invalid points.
    answers = np.full(len(owner) + 1, -1, np.int32)
    for voxel in range(len(owner)):
        answers[voxel + 1] = (rank[owner[voxel]] if owner[voxel] >= 0 else -1) << 16 | semantic[voxel]
    instance, label = np.empty(len(voxel_of_point), np.int32), np.empty(len(voxel_of_point), np.int32)
    counts = np.zeros((4, len(rank) + 1), np.int64)  # in turns, or each count would wait for the one before
    for point in range(len(voxel_of_point)):
        answer = answers[np.uint64(voxel_of_point[point] + 1)]
        instance[point], label[point] = answer >> 16, np.int16(answer)
        counts[point & 3, np.uint64((answer >> 16) + 1)] += 1
    return instance, label, counts.sum(0)[1:]


def bounding_sphere(points: Array) -> Array:
    """(4,) as in equation 1: the mean of the points (N, 3), and the distance to the farthest."""
    centre = points.mean(0)
    return np.append(centre, max(np.linalg.norm(points - centre, axis=1).max(), MIN_RADIUS))


@kernel
def _span(values: Array) -> tuple[float, float]:
    """From lowest to highest, less a few stray values that a gap sets apart from the rest."""
    low, high, bins = values.min(), values.max(), np.zeros(64, np.int64)
    width = (high - low) / 63.99 + 1e-9
    for value in values:
        bins[int((value - low) / width)] += 1
    below, spare, gap = np.cumsum(bins), _STRAY * len(values), int(0.08 / width) + 1
    first, last = 0, 63
    for at in range(64 - gap):
        if below[at] == below[at + gap - 1] == below[max(at - 1, 0)] and at > 0:
            first = at + gap if below[at] <= spare else first
            last = min(last, at - 1) if len(values) - below[at] <= spare else last
    return low + first * width, low + (last + 1) * width


@kernel
def upright_box(points: Array) -> Array:
    """(7,) centre, size and yaw of the upright box whose sides the points (N, 3) keep closest to."""
    x, y = points[:, 0].astype(np.float64), points[:, 1].astype(np.float64)
    step = len(points) // 200 + 1
    few_x, few_y, best, yaw = x[::step].copy(), y[::step].copy(), np.inf, 0.0
    for heading in np.arange(_HEADINGS) * (np.pi / 2 / _HEADINGS):
        cos, sin = np.cos(heading), np.sin(heading)
        u, v = cos * few_x + sin * few_y, cos * few_y - sin * few_x
        u0, u1, v0, v1, inside = u.min(), u.max(), v.min(), v.max(), 0.0
        for row in range(len(u)):  # area alone would lay the box along the diagonal of a corner that is all one sees
            inside += min(u[row] - u0, u1 - u[row], v[row] - v0, v1 - v[row])
        cost = np.sqrt((u1 - u0) * (v1 - v0)) + 3 * inside / len(u)
        if cost < best:
            best, yaw = cost, heading
    cos, sin = np.cos(yaw), np.sin(yaw)
    (u0, u1), (v0, v1) = _span(cos * x + sin * y), _span(cos * y - sin * x)
    z0, z1 = _span(points[:, 2].astype(np.float64))
    u, v, turned = (u0 + u1) / 2, (v0 + v1) / 2, v1 - v0 > u1 - u0
    sides = max(u1 - u0, v1 - v0), min(u1 - u0, v1 - v0)
    return np.array([cos * u - sin * v, sin * u + cos * v, (z0 + z1) / 2, *sides, z1 - z0, yaw - turned * np.pi / 2])
