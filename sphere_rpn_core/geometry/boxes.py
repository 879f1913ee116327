"""Upright boxes, and how one is fitted to points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .rigid import transform_points, yaw_rotation

_MIN_SIDE = 0.01  # metres
_HEADINGS = 30  # tried in a quarter turn
_HEADING_POINTS = 200  # enough to choose a heading by
_HUGGING_WEIGHT = 3  # of the points' mean distance from the sides, against the square root of the box's area
_STRAY_SHARE = 0.015  # of the points, which may stick out of each side of their box...
_STRAY_GAP = 0.08  # ...if this many metres of empty space set them apart
_BINS = 64


@dataclass(frozen=True, eq=False)
class Box:
    """Upright against gravity, and turned to the object."""

    center: Array  # (3,) metres
    size: Array  # (3,) full extents: the longer side, the shorter side, the height
    rotation: Array  # (3, 3); its columns are the box's axes, and the last is up

    @classmethod
    def upright(cls, values: Array) -> "Box":
        """From centre, size and yaw (7,), in a frame with z up."""
        return cls(values[:3], values[3:6].clip(_MIN_SIDE), yaw_rotation(values[6]))

    @classmethod
    def around(cls, points: Array) -> "Box":
        """The box whose sides the points (N, 3) keep closest to, in a frame with z up."""
        return cls.upright(_fit_upright_box(points))

    def transformed(self, matrix: Array) -> "Box":
        return Box(transform_points(matrix, self.center), self.size, matrix[:3, :3] @ self.rotation)

    def holds(self, points: Array, margin: float = 0) -> Array:
        """(N,) whether each point is inside."""
        return np.asarray((np.abs((points - self.center) @ self.rotation) <= self.size / 2 + margin).all(1))

    def as_json(self) -> dict[str, Any]:
        return {name: value.round(6).tolist() for name, value in vars(self).items()}

    def corners(self) -> Array:
        """(8, 3); corners whose indices differ in one bit share an edge."""
        signs = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
        return np.asarray(signs * self.size @ self.rotation.T + self.center)

    def edges(self) -> Array:
        """(12, 2, 3)"""
        return self.corners().take([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit], axis=0)


@inlined
def place_in_box(point: Array, center: Array, cos: float, sin: float) -> tuple[float, float, float]:
    """Along the axes of an upright box, whose yaw has this cosine and sine."""
    x, y = point[0] - center[0], point[1] - center[1]
    return cos * x + sin * y, cos * y - sin * x, point[2] - center[2]


@inlined
def beyond_box(point: Array, box: Array, cos: float, sin: float) -> float:
    """Metres past the farthest side, and negative inside. `box` begins with its centre and size."""
    along, across, up = place_in_box(point, box, cos, sin)
    return float(max(abs(along) - box[3] / 2, abs(across) - box[4] / 2, abs(up) - box[5] / 2))


@kernel
def without_strays(points: Array, margin: float) -> Array:
    """Those of the points (N, 3) that lie within `margin` metres of the box around them."""
    box = _fit_upright_box(points)
    cos, sin = np.cos(box[6]), np.sin(box[6])
    kept = np.empty_like(points)
    count = 0
    for point in points:
        kept[count, 0], kept[count, 1], kept[count, 2] = point[0], point[1], point[2]
        count += beyond_box(point, box, cos, sin) <= margin
    return kept[:count]


@kernel
def _fit_upright_box(points: Array) -> Array:
    """(7,) centre, size and yaw."""
    x = points[:, 0].astype(np.float64)
    y = points[:, 1].astype(np.float64)
    step = len(points) // _HEADING_POINTS + 1
    yaw = _best_heading(x[::step].copy(), y[::step].copy())
    cos, sin = np.cos(yaw), np.sin(yaw)
    u_low, u_high = _span(cos * x + sin * y)
    v_low, v_high = _span(cos * y - sin * x)
    bottom, top = _span(points[:, 2].astype(np.float64))
    u, v = (u_low + u_high) / 2, (v_low + v_high) / 2
    length, width = u_high - u_low, v_high - v_low
    if width > length:
        length, width = width, length
        yaw -= np.pi / 2
    return np.array([cos * u - sin * v, sin * u + cos * v, (bottom + top) / 2, length, width, top - bottom, yaw])


@kernel
def _best_heading(x: Array, y: Array) -> float:
    """Area alone would lay the box along the diagonal of a corner that is all one sees, so hugging counts too."""
    best_cost = np.inf
    best_heading = 0.0
    u = np.empty_like(x)
    v = np.empty_like(x)
    for heading in np.arange(_HEADINGS) * (np.pi / 2 / _HEADINGS):
        cos, sin = np.cos(heading), np.sin(heading)
        u_low = v_low = np.inf
        u_high = v_high = -np.inf
        for row in range(len(x)):
            u[row] = cos * x[row] + sin * y[row]
            v[row] = cos * y[row] - sin * x[row]
            u_low, u_high = min(u_low, u[row]), max(u_high, u[row])
            v_low, v_high = min(v_low, v[row]), max(v_high, v[row])
        from_sides = 0.0
        for row in range(len(u)):
            from_sides += min(u[row] - u_low, u_high - u[row], v[row] - v_low, v_high - v[row])
        cost = np.sqrt((u_high - u_low) * (v_high - v_low)) + _HUGGING_WEIGHT * from_sides / len(u)
        if cost < best_cost:
            best_cost = cost
            best_heading = heading
    return best_heading


@kernel
def _span(values: Array) -> tuple[float, float]:
    """From lowest to highest, less a few stray values that a gap sets apart from the rest."""
    low = values.min()
    bin_width = (values.max() - low) / (_BINS - 0.01) + 1e-9
    histogram = np.zeros(_BINS, np.int64)
    for value in values:
        histogram[int((value - low) / bin_width)] += 1
    below = np.cumsum(histogram)
    max_strays = _STRAY_SHARE * len(values)
    gap = int(_STRAY_GAP / bin_width) + 1
    first, last = 0, _BINS - 1
    for start in range(1, _BINS - gap):
        if below[start - 1] != below[start + gap - 1]:
            continue
        if below[start] <= max_strays:
            first = start + gap
        if len(values) - below[start] <= max_strays:
            last = min(last, start - 1)
    return low + first * bin_width, low + (last + 1) * bin_width
