"""What the table, the picture and the report show: points and objects in a frame with z up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classes import color_of
from ..geometry.boxes import Box
from ..geometry.downsample import odd_stride
from ..geometry.rigid import transform_points
from ..results import Detections
from ..util.arrays import Array
from .tables import text_table

_MAX_POINTS = 60_000
_CEILING = 2.2  # metres above the floor; higher points would hide a room from above


class DrawnObject(NamedTuple):
    label: str
    score: float
    center: Array
    box: Box
    id: str = ""
    radius: float = 0.0  # of its sphere; 0 for that of its box

    @property
    def sphere_radius(self) -> float:
        return self.radius or float(np.linalg.norm(self.box.size) / 2)


@dataclass(frozen=True)
class Drawing:
    title: str
    xyz: Array  # (N, 3)
    rgb: Array  # (N, 3) uint8
    objects: list[DrawnObject]

    @classmethod
    def of(cls, title: str, xyz: Array, rgb: Array, objects: list[DrawnObject]) -> "Drawing":
        """Leaves out invalid points, the ceiling, and as many others as keep the drawing quick."""
        rows = np.flatnonzero(np.isfinite(xyz).all(1))
        if len(rows):
            top = max([np.percentile(xyz[rows, 2], 1) + _CEILING, *(drawn.box.center[2] + 0.3 for drawn in objects)])
            rows = np.random.default_rng(0).permutation(rows[xyz[rows, 2] < top])[:_MAX_POINTS]
        return cls(title, xyz[rows], rgb[rows], objects)

    @classmethod
    def of_detections(cls, title: str, xyz: Array, found: Detections, classes: Sequence[str]) -> "Drawing":
        matrix = found.gravity_frame.matrix
        step = odd_stride(len(xyz), 4 * _MAX_POINTS)
        objects = [
            DrawnObject(o.label, o.score, transform_points(matrix, o.center), o.box.transformed(matrix), "", o.radius)
            for o in found.objects
        ]
        return cls.of(title, *labeled_points(xyz[::step], found.semantic[::step], matrix, classes), objects)

    def rows(self) -> list[list[str]]:
        return object_rows(self.objects)

    def table(self) -> str:
        return text_table(self.rows())


def labeled_points(xyz: Array, semantic: Array, matrix: Array, classes: Sequence[str]) -> tuple[Array, Array]:
    """The valid points after a (4, 4) transform, and the colours of their classes."""
    palette = np.array([color_of(name) for name in classes], np.uint8)
    return transform_points(matrix, xyz[semantic >= 0]), palette[semantic[semantic >= 0]]


def object_rows(objects: Sequence[DrawnObject]) -> list[list[str]]:
    """With a heading."""
    rows = [["id", "class", "score", "x", "y", "z", "size (m)"]]
    for index, drawn in enumerate(objects):
        numbers, size = (f"{v:.2f}" for v in (drawn.score, *drawn.center)), (f"{v:.2f}" for v in drawn.box.size)
        rows.append([drawn.id or str(index), drawn.label, *numbers, " x ".join(size)])
    return rows
