"""What the table, the picture and the report show: points and objects in a frame with z up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classes import color_of
from ..geometry.boxes import Box
from ..results import Detections
from ..util.arrays import Array

_MAX_POINTS = 60_000
_CEILING = 2.2  # metres above the floor; higher points would hide a room from above


class Drawn(NamedTuple):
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
class Scene:
    title: str
    xyz: Array  # (N, 3)
    rgb: Array  # (N, 3) uint8
    objects: list[Drawn]

    @classmethod
    def of(cls, title: str, xyz: Array, rgb: Array, objects: list[Drawn]) -> "Scene":
        """Leaves out invalid points, the ceiling, and as many others as keep the drawing quick."""
        rows = np.flatnonzero(np.isfinite(xyz).all(1))
        if len(rows):
            top = max([np.percentile(xyz[rows, 2], 1) + _CEILING, *(drawn.box.center[2] + 0.3 for drawn in objects)])
            rows = np.random.default_rng(0).permutation(rows[xyz[rows, 2] < top])[:_MAX_POINTS]
        return cls(title, xyz[rows], rgb[rows], objects)

    @classmethod
    def of_detections(cls, title: str, xyz: Array, found: Detections, classes: Sequence[str]) -> "Scene":
        level, step = found.gravity_frame, len(xyz) // (4 * _MAX_POINTS) | 1
        turn, shift = level.matrix[:3, :3], level.matrix[:3, 3]
        objects = [
            Drawn(o.label, o.score, turn @ o.center + shift, o.box.transformed(level.matrix), "", o.radius)
            for o in found.objects
        ]
        return cls.of(title, *labeled_points(xyz[::step], found.semantic[::step], level.matrix, classes), objects)

    def rows(self) -> list[list[str]]:
        return object_rows(self.objects)

    def table(self) -> str:
        return text_table(self.rows())


def labeled_points(xyz: Array, semantic: Array, matrix: Array, classes: Sequence[str]) -> tuple[Array, Array]:
    """The valid points after a (4, 4) transform, and the colours of their classes."""
    palette = np.array([color_of(name) for name in classes], np.uint8)
    return xyz[semantic >= 0] @ matrix[:3, :3].T + matrix[:3, 3], palette[semantic[semantic >= 0]]


def object_rows(objects: Sequence[Drawn]) -> list[list[str]]:
    """With a heading."""
    rows = [["id", "class", "score", "x", "y", "z", "size (m)"]]
    for index, drawn in enumerate(objects):
        numbers, size = (f"{v:.2f}" for v in (drawn.score, *drawn.center)), (f"{v:.2f}" for v in drawn.box.size)
        rows.append([drawn.id or str(index), drawn.label, *numbers, " x ".join(size)])
    return rows


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Columns of numbers are set flush right. Control characters in names do not reach the terminal."""
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    columns = []
    for column in zip(*rows, strict=True):
        justify = str.ljust if any(cell[:1].isalpha() for cell in column[1:]) else str.rjust
        width = max(map(len, column))
        columns.append([justify(cell, width) for cell in column])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
