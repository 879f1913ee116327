"""The colour picture of a single view: the camera's own image, or one that is rebuilt from the cloud."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..cloud.checks import valid_points
from ..cloud.gravity import GravityFrame
from ..cloud.surfels import sample_points
from ..geometry.rigid import planar_pose, transform_points
from ..util.arrays import Array
from ..util.jit import kernel

_MIN_POINTS = 1000  # valid ones; fewer make no picture
_SAMPLE = 2000  # points from which the camera is worked out
_MAX_GRID_ERROR = 0.03  # of an image's size, by which an organised cloud may miss a pinhole's grid: lens distortion
_MIN_IMAGE_SIDE = 16  # pixels
_MAX_OFF_AXIS_COSINE = 0.3  # about 72 degrees: no depth camera sees wider
_MAX_OFF_AXIS_SHARE = 0.002
_ALONG_AXIS_COSINE = 0.85  # a view this near to a coordinate axis is taken to look along it
_REBUILT_PIXELS = 90_000  # at most; about what the image model reads
_POINTS_PER_PIXEL = 1.5  # at least, so that few pixels stay empty
_HIDDEN_BEHIND = 0.08  # share of the range by which a point lies behind another of its pixel, to count as hidden
_MAX_HIDDEN_SHARE = 0.06  # more, and the cloud was not seen from its origin
_MIN_FILLED_SHARE = 0.2  # of the pixels; a lidar's rings fill fewer


class Pinhole(NamedTuple):
    """Pixels, with the centre of the first at (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array  # (height, width, 3) uint8, free of lens distortion
    camera: Pinhole
    to_camera: Array = field(default_factory=lambda: np.eye(4))  # (4, 4) from the cloud into optical axes

    def project(self, points: Array) -> Array:
        """(N, 2) column and row of (N, 3) points of the cloud; NaN behind the camera."""
        x, y, z = transform_points(self.to_camera, points).T
        depth = np.where(z > 0, z, np.nan)
        fx, fy, cx, cy = self.camera
        return np.column_stack([fx * x / depth + cx, fy * y / depth + cy])

    def upright(self, up: Array) -> "Picture":
        """Turned by quarter turns until `up` (3,), in the cloud's coordinates, is nearest to its top."""
        x, y, _ = self.to_camera[:3, :3] @ up
        picture = self
        for _ in range(round(np.arctan2(x, -y) / (np.pi / 2)) % 4):
            picture = picture._turned_left()
        return picture

    def _turned_left(self) -> "Picture":
        fx, fy, cx, cy = self.camera
        turn = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        camera = Pinhole(fy, fx, cy, self.pixels.shape[1] - 1 - cx)
        return Picture(np.rot90(self.pixels), camera, turn @ self.to_camera)


def picture_of(xyz: Array, rgb: Array | None, gravity_frame: GravityFrame | None = None) -> Picture | None:
    """From (N, 3) points and their uint8 colours. None unless one camera could have taken them.

    The camera is where the `gravity_frame` has it, and the picture upright; without one it is at the origin.
    """
    if rgb is None:
        return None
    if gravity_frame is None:
        return _seen_from_origin(xyz, rgb, None)
    sensor = np.zeros(3) if gravity_frame.sensor_origin is None else gravity_frame.sensor_origin
    if sensor.any():
        xyz = np.where(valid_points(xyz)[:, None], xyz - sensor, np.nan).astype(np.float32)
    picture = _seen_from_origin(xyz, rgb, gravity_frame.up)
    if picture is None:
        return None
    to_sensor = planar_pose(x=-sensor[0], y=-sensor[1], z=-sensor[2])
    return replace(picture, to_camera=picture.to_camera @ to_sensor).upright(gravity_frame.up)


def _seen_from_origin(xyz: Array, rgb: Array, up: Array | None) -> Picture | None:
    sample = sample_points(xyz)
    if len(sample) < _MIN_POINTS:
        return None
    sample = sample[:: len(sample) // _SAMPLE + 1]
    forward = _forward(sample)
    if forward is None:
        return None
    # As the usual conventions have it: y is down where z is forward, y is up where -z is, and else z is up.
    down = np.array([0, np.sign(forward[2]), 0]) if np.abs(forward).argmax() == 2 else np.array([0, 0, -1.0])
    if organized := _organized_picture(xyz, rgb, _optical_axes(forward, down)):
        return organized
    if up is not None and abs(up @ forward) < _ALONG_AXIS_COSINE and np.abs(forward).max() < 1:
        down = -up  # the cloud's axes are not the camera's, so they say nothing of its roll
    return _rebuilt_picture(xyz, rgb, sample, _optical_axes(forward, down))


def _forward(points: Array) -> Array | None:
    """Where a camera at the origin looks that has the points in view, if one can."""
    rays = points / np.linalg.norm(points, axis=1, keepdims=True)
    forward = rays.mean(0)
    forward /= np.linalg.norm(forward) + 1e-12
    axis = np.abs(forward).argmax()
    if abs(forward[axis]) > _ALONG_AXIS_COSINE:
        forward = np.eye(3)[axis] * np.sign(forward[axis])
    if (rays @ forward < _MAX_OFF_AXIS_COSINE).mean() > _MAX_OFF_AXIS_SHARE:
        return None
    return np.asarray(forward)


def _optical_axes(forward: Array, down: Array) -> Array:
    """(4, 4) from the cloud into them."""
    right = np.cross(down, forward)
    right /= np.linalg.norm(right)
    to_camera = np.eye(4)
    to_camera[:3, :3] = right, np.cross(forward, right), forward
    return to_camera


def _organized_picture(xyz: Array, rgb: Array, to_camera: Array) -> Picture | None:
    """The image that the points are the pixels of, if they lie on a pinhole's grid row by row."""
    rows = np.arange(_SAMPLE) * 2654435761 % len(xyz)  # scattered, so that no column is favoured
    points = xyz[rows] @ to_camera[:3, :3].T
    in_front = np.isfinite(points).all(1) & (points[:, 2] > 0)
    if in_front.sum() < _SAMPLE // 20:
        return None
    rows = rows[in_front]
    x, y = (points[in_front, :2] / points[in_front, 2:]).T
    width = _grid_width(rows, x, len(xyz))
    if width is None:
        return None
    height = len(xyz) // width
    fx, cx = np.polyfit(x, rows % width, 1)
    fy, cy = np.polyfit(y, rows // width, 1)
    errors = np.std(fx * x + cx - rows % width) / width, np.std(fy * y + cy - rows // width) / height
    if max(errors) > _MAX_GRID_ERROR or min(fx, fy) <= 0:
        return None
    pixels = rgb.reshape(height, width, 3)
    has_color = _has_color(xyz, rgb).reshape(height, width)
    return Picture(filled(pixels, has_color), Pinhole(fx, fy, cx, cy), to_camera)


def _grid_width(rows: Array, x: Array, points: int) -> int | None:
    """The width under which the columns of the cloud's `rows` follow their directions `x` best."""
    sides = np.arange(_MIN_IMAGE_SIDE, points // _MIN_IMAGE_SIDE + 1)[:8192]
    widths = sides[points % sides == 0]
    if len(widths) == 0 or x.std() == 0:
        return None
    columns = rows[:200] % widths[:, None]
    correlation = (columns - columns.mean(1, keepdims=True)) @ x[:200] / (columns.std(1) + 1e-9)
    return int(widths[correlation.argmax()])


@kernel
def _has_color(xyz: Array, rgb: Array) -> Array:
    """Some drivers keep the colour of a pixel without depth, and others leave it black."""
    has_color = np.empty(len(xyz), np.bool_)
    for row in range(len(xyz)):
        is_black = rgb[row, 0] | rgb[row, 1] | rgb[row, 2] == 0
        has_depth = abs(xyz[row, 0]) + abs(xyz[row, 2]) > 0
        has_color[row] = has_depth | (not is_black)
    return has_color


def _rebuilt_picture(xyz: Array, rgb: Array, sample: Array, to_camera: Array) -> Picture | None:
    points = sample @ to_camera[:3, :3].T
    points = points[points[:, 2] > _MAX_OFF_AXIS_COSINE * np.linalg.norm(points, axis=1)]
    directions = points[:, :2] / points[:, 2:]
    low = directions.min(0)
    extent = directions.max(0) - low
    pixels = min(_REBUILT_PIXELS, len(xyz) / _POINTS_PER_PIXEL)
    focal = np.sqrt(pixels / max(extent.prod(), 1e-6))
    width, height = (extent * focal).astype(int) + 1
    if min(width, height) < _MIN_IMAGE_SIDE:
        return None
    camera = Pinhole(focal, focal, *(-low * focal))
    sums, hidden_share = _splat(xyz, rgb, to_camera[:3, :3].copy(), np.array(camera), height, width)
    counts = sums[..., 3:]
    if hidden_share > _MAX_HIDDEN_SHARE or (counts > 0).mean() < _MIN_FILLED_SHARE:
        return None
    colors = (sums[..., :3] // counts.clip(1)).astype(np.uint8)
    return Picture(filled(colors, counts[..., 0] > 0), camera, to_camera)


@kernel
def _splat(xyz: Array, rgb: Array, rotation: Array, camera: Array, height: int, width: int) -> tuple[Array, float]:
    """Each pixel's summed colour and count (height, width, 4), and the share of points that others hide."""
    sums = np.zeros((height, width, 4), np.int32)
    nearest = np.zeros((height, width))
    shared = 0
    hidden = 0
    for row in range(len(xyz)):
        a, b, c = xyz[row, 0], xyz[row, 1], xyz[row, 2]
        depth = rotation[2, 0] * a + rotation[2, 1] * b + rotation[2, 2] * c
        u = camera[0] * (rotation[0, 0] * a + rotation[0, 1] * b + rotation[0, 2] * c) / depth + camera[2] + 0.5
        v = camera[1] * (rotation[1, 0] * a + rotation[1, 1] * b + rotation[1, 2] * c) / depth + camera[3] + 0.5
        if not (depth > 0 and 0 <= u < width and 0 <= v < height):
            continue
        i, j = int(v), int(u)
        if sums[i, j, 3]:
            shared += 1
            hidden += abs(depth - nearest[i, j]) > _HIDDEN_BEHIND * depth
        nearest[i, j] = min(nearest[i, j], depth) if sums[i, j, 3] else depth
        for channel in range(3):
            sums[i, j, channel] += rgb[row, channel]
        sums[i, j, 3] += 1
    return sums, hidden / max(shared, 1)


def filled(pixels: Array, known: Array) -> Array:
    """Each pixel that is not `known` takes the colour of a near one that is."""
    return pixels if known.all() else _filled(np.ascontiguousarray(pixels), np.ascontiguousarray(known))


@kernel
def _filled(pixels: Array, known: Array) -> Array:
    """Two sweeps of a city-block distance transform, which carry the colours along."""
    height, width = known.shape
    result = pixels.copy()
    distance = np.where(known, np.int32(0), np.int32(height + width))
    for step in (1, -1):
        for row in range(height) if step > 0 else range(height - 1, -1, -1):
            for column in range(width) if step > 0 else range(width - 1, -1, -1):
                if known[row, column]:
                    continue
                for i, j in ((row - step, column), (row, column - step)):
                    if 0 <= i < height and 0 <= j < width and distance[i, j] + 1 < distance[row, column]:
                        distance[row, column] = distance[i, j] + 1
                        for channel in range(3):
                            result[row, column, channel] = result[i, j, channel]
    return result
