"""What the picture and the report show: points and objects in a frame with z up."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..classes import CLASSES, color_of
from ..geometry.boxes import Box
from ..geometry.downsample import group_by_voxel, odd_stride
from ..geometry.rigid import planar_pose, transform_points
from ..results import Detections
from ..util.arrays import Array
from .tables import Rows, text_table

PITCH = 0.7  # radians by which an oblique view looks down
_MAX_POINTS = 60_000
_POINTS_READ = 600_000  # of a large cloud
_SPACING = 0.03  # metres between drawn points, at least
_CEILING = 2.2  # metres above the floor; higher points would hide a room from above
_HEADROOM = 0.3  # metres above an object's center that are drawn in any case
_SKIRTING = 0.25  # metres of a wall that stay where it stands in front of the room
_STRAY_CELL = 0.5  # metres
_STRAY_SHARE = 0.08  # of the points in a usual cell; a cell with fewer holds strays
_MARGIN = 0.4  # metres around what is drawn
_UPRIGHT_COSINE = 0.9994  # two degrees
_CAMERA_RANGE = 10.0  # metres
_ONE_VIEW = 0.8  # the length of the mean direction from the origin to the points, from which they are a camera's
_WALL = color_of("wall")


class DrawnObject(NamedTuple):
    label: str
    score: float
    center: Array
    box: Box
    id: str = ""
    radius: float = 0.0  # of its sphere; 0 for that of its box
    position: Array | None = None  # its center in the input's coordinates, where those are not the drawing's

    @property
    def sphere_radius(self) -> float:
        return self.radius or float(np.linalg.norm(self.box.size) / 2)

    @property
    def name(self) -> str:
        return f"{self.id} {self.label}".strip()


@dataclass(frozen=True)
class Drawing:
    title: str
    xyz: Array  # (N, 3) metres
    rgb: Array  # (N, 3) uint8, the colors of the points' classes
    objects: list[DrawnObject]
    classes: Sequence[str] = CLASSES
    path: Array = field(default_factory=lambda: np.empty((0, 3)))  # (P, 3) the robot's
    in_own_axes: bool = True  # whether x and y are those of the input
    gaze: Array | None = None  # (2,) the level direction in which the sensor looked, for a single view

    @classmethod
    def of(
        cls,
        title: str,
        xyz: Array,
        rgb: Array,
        objects: list[DrawnObject],
        classes: Sequence[str] = CLASSES,
        path: Array | None = None,
    ) -> "Drawing":
        """Leaves out invalid points, strays, the ceiling, and as many others as keep the drawing quick."""
        rows = np.flatnonzero(np.isfinite(xyz).all(1))
        if len(rows):
            rows = rows[group_by_voxel(xyz[rows].astype(np.float64), _SPACING)[1]]
            rows = rows[_is_among_many(xyz[rows])]
            ceiling = np.percentile(xyz[rows, 2], 1) + _CEILING
            top = max([ceiling, *(drawn.box.center[2] + _HEADROOM for drawn in objects)])
            rows = np.random.default_rng(0).permutation(rows[xyz[rows, 2] < top])[:_MAX_POINTS]
        return cls(title, xyz[rows], rgb[rows], objects, classes, np.empty((0, 3)) if path is None else path)

    @classmethod
    def of_detections(cls, title: str, xyz: Array, found: Detections, classes: Sequence[str]) -> "Drawing":
        """In the cloud's own axes if z is up there. Otherwise the room is set upright, with its open side in front."""
        step = odd_stride(len(xyz), _POINTS_READ)
        in_own_axes = bool(found.up[2] > _UPRIGHT_COSINE)
        matrix = np.eye(4) if in_own_axes else found.gravity_frame.matrix
        points, rgb = labeled_points(xyz[::step], found.semantic[::step], matrix, classes)
        gaze = _gaze(points - matrix[:3, 3])
        if not in_own_axes:
            x, y = _towards_walls(points, rgb) if gaze is None else gaze
            turn = planar_pose(yaw=np.round(np.arctan2(x, y) / (np.pi / 2)) * np.pi / 2)
            points = transform_points(turn, points)
            matrix = turn @ matrix
            gaze = None if gaze is None else turn[:2, :2] @ gaze
        objects = [
            drawn._replace(center=transform_points(matrix, drawn.center), box=drawn.box.transformed(matrix))
            for drawn in drawn_objects(found)
        ]
        return replace(cls.of(title, points, rgb, objects, classes), in_own_axes=in_own_axes, gaze=gaze)

    @cached_property
    def bounds(self) -> Array:
        """(2, 3) the lowest and the highest corner."""
        points = np.concatenate([self.xyz, self.path, *(drawn.box.corners() for drawn in self.objects)])
        if len(points) == 0:
            points = np.zeros((1, 3))
        return np.array([points.min(0) - _MARGIN, points.max(0) + _MARGIN])

    @cached_property
    def ahead(self) -> Array:
        """(2,) the level direction in which to look, so as to see the room from its open side."""
        return _towards_walls(self.xyz, self.rgb) if self.gaze is None else self.gaze

    def cutaway(self) -> tuple[Array, Array]:
        """The points and their colors, without the walls that stand between the viewer and the room."""
        if len(self.xyz) == 0:
            return self.xyz, self.rgb
        depth = self.xyz[:, :2] @ self.ahead
        is_near = depth < np.percentile(depth, [1, 99]).mean()
        is_high = self.xyz[:, 2] > np.percentile(self.xyz[:, 2], 1) + _SKIRTING
        hides = (self.rgb == _WALL).all(1) & is_near & is_high
        return self.xyz[~hides], self.rgb[~hides]

    def legend(self) -> list[str]:
        """The classes whose colors show."""
        colors = {tuple(color) for color in np.unique(self.rgb, axis=0).tolist()}
        shown = [name for name in self.classes if color_of(name) in colors]
        return list(dict.fromkeys([*(drawn.label for drawn in self.objects), *shown]))

    def axis_titles(self) -> tuple[str, str]:
        return ("x (m)", "y (m)") if self.in_own_axes else ("across (m)", "ahead (m)")

    def table(self) -> str:
        return text_table(object_rows(self.objects))


def drawn_objects(found: Detections) -> list[DrawnObject]:
    return [
        DrawnObject(
            label=detected.label,
            score=detected.score,
            center=detected.center,
            box=detected.box,
            id=str(index),
            radius=detected.radius,
            position=detected.center,
        )
        for index, detected in enumerate(found.objects)
    ]


def labeled_points(xyz: Array, semantic: Array, matrix: Array, classes: Sequence[str]) -> tuple[Array, Array]:
    """The valid points after a (4, 4) transform, and the colors of their classes."""
    palette = np.array([color_of(name) for name in classes], np.uint8)
    is_valid = semantic >= 0
    return transform_points(matrix, xyz[is_valid]), palette[semantic[is_valid]]


def object_rows(objects: Sequence[DrawnObject]) -> Rows:
    """With a heading. The terminal and the report both show these."""
    rows = [["id", "class", "score", "x", "y", "z", "size (m)"]]
    for index, drawn in enumerate(objects):
        position = drawn.center if drawn.position is None else drawn.position
        numbers = [f"{value:.2f}" for value in (drawn.score, *position)]
        size = " x ".join(f"{side:.2f}" for side in drawn.box.size)
        rows.append([drawn.id or str(index), drawn.label, *numbers, size])
    return rows


def _is_among_many(xyz: Array) -> Array:
    """(N,) false for strays, such as what a laser sees through a window, or a reflection under the floor."""
    cell, _ = group_by_voxel(xyz.astype(np.float64), _STRAY_CELL)
    neighbors = np.bincount(cell)[cell]
    dense = xyz[neighbors >= _STRAY_SHARE * np.median(neighbors)]
    low, high = np.percentile(dense, [0.1, 99.9], axis=0)
    return np.asarray(((xyz >= low - _MARGIN) & (xyz <= high + _MARGIN)).all(1))


def _gaze(rays: Array) -> Array | None:
    """(2,) from (N, 3) offsets from the origin, if a camera there could have seen them."""
    ranges = np.linalg.norm(rays, axis=1, keepdims=True)
    if len(rays) == 0 or np.median(ranges) > _CAMERA_RANGE:
        return None
    mean = (rays / ranges.clip(1e-9)).mean(0)
    if np.linalg.norm(mean) < _ONE_VIEW or not mean[:2].any():
        return None
    return np.asarray(mean[:2] / np.linalg.norm(mean[:2]))


def _towards_walls(xyz: Array, rgb: Array) -> Array:
    """(2,) a unit vector. In a single view the walls lie behind the rest."""
    is_wall = (rgb == _WALL).all(1)
    if is_wall.all() or not is_wall.any():
        return np.array([0.0, 1.0])
    offset = xyz[is_wall, :2].mean(0) - xyz[~is_wall, :2].mean(0)
    return np.asarray(offset / np.linalg.norm(offset) if offset.any() else [0.0, 1.0])
