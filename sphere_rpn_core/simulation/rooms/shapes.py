"""Labeled triangle meshes, built from a few primitives. Metres, z up; furniture faces -y."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...geometry.rigid import yaw_rotation
from ...util.arrays import Array
from .materials import Material

Point = Sequence[float] | Array

_CUBE = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float32)
_CUBE_FACES = np.array(
    [[0, 1, 3], [0, 3, 2], [4, 6, 7], [4, 7, 5], [0, 4, 5], [0, 5, 1],
     [2, 3, 7], [2, 7, 6], [0, 2, 6], [0, 6, 4], [1, 5, 7], [1, 7, 3]], np.int32,
)  # fmt: skip


@dataclass(eq=False)
class Annotation:
    """One instance of a class. Parts that share an Annotation are one object."""

    label: str
    yaw: float = 0  # radians by which it has been turned from facing -y
    from_library: bool = False  # as opposed to parametric


@dataclass(frozen=True)
class Part:
    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    material: Material
    annotation: Annotation


@dataclass
class Shape:
    """Parts that move together. New parts belong to the Annotation that was started last."""

    annotation: Annotation
    parts: list[Part] = field(default_factory=list)

    @classmethod
    def of(cls, label: str) -> Shape:
        return cls(Annotation(label))

    def start(self, label: str) -> None:
        self.annotation = Annotation(label)

    @property
    def bounds(self) -> tuple[Array, Array]:
        vertices = np.concatenate([part.vertices for part in self.parts])
        return vertices.min(0), vertices.max(0)

    @property
    def size(self) -> Array:
        low, high = self.bounds
        return np.asarray(high - low)

    def add(self, other: Shape, at: Point = (0, 0, 0), yaw: float = 0, joined: bool = False) -> None:
        """Adds a copy of `other`, as new objects or, if `joined`, as more of the current one."""
        originals = {part.annotation for part in other.parts}
        copies = {old: self.annotation if joined else replace(old, yaw=old.yaw + yaw) for old in originals}
        rotation = yaw_rotation(yaw).T
        self.parts += [
            replace(p, vertices=p.vertices @ rotation + at, annotation=copies[p.annotation]) for p in other.parts
        ]

    def transformed(self, matrix: Array, shift: Point = (0, 0, 0)) -> Shape:
        """After a (3, 3) matrix that leaves its heading as it is, and a shift."""
        return Shape(self.annotation, [replace(p, vertices=p.vertices @ matrix.T + shift) for p in self.parts])

    def mesh(self, vertices: Array, faces: Array, material: Material) -> None:
        self.parts.append(Part(vertices, faces, material, self.annotation))

    def box(self, low: Point, high: Point, material: Material, lean: float = 0) -> None:
        """An upright box whose top is shifted along y by `lean`."""
        vertices = _CUBE * np.subtract(high, low) + low
        vertices[1::2, 1] += lean
        self.mesh(vertices, _CUBE_FACES, material)

    def sheet(self, points: Array, material: Material) -> None:
        """The surface through a (rows, columns, 3) grid of points."""
        rows, columns = points.shape[:2]
        corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
        faces = np.concatenate([corner + [0, 1, columns], corner + [1, columns + 1, columns]])  # noqa: RUF005
        self.mesh(points.reshape(-1, 3), faces, material)

    def lathe(
        self, center: Point, profile: Sequence[Point], material: Material, depth: float = 1, square: float = 0
    ) -> None:
        """Spins (radius, height) pairs about z. `depth` scales y; `square` from 0 to 1 squares the circle off."""
        angle = np.linspace(0, 2 * np.pi, 17)
        ring = _signed_power(np.stack([np.cos(angle), np.sin(angle)], 1), 1 - square) * [1, depth]
        points = [np.column_stack([ring * radius, np.full(len(ring), height)]) for radius, height in profile]
        self.sheet(np.array(points) + center, material)

    def cushion(self, low: Point, high: Point, material: Material, soft: float = 0.35, lean: float = 0) -> None:
        """A box with rounded edges; at `soft` 1 it is an ellipsoid."""
        around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-np.pi / 2, np.pi / 2, 9))
        ball = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]).round(6)
        unit = _signed_power(ball, soft) / 2 + 0.5
        points = unit * np.subtract(high, low) + low
        points[..., 1] += lean * unit[..., 2]
        self.sheet(points, material)

    def legs(self, width: float, depth: float, height: float, thickness: float, material: Material) -> None:
        for x in (-width / 2, width / 2 - thickness):
            for y in (-depth / 2, depth / 2 - thickness):
                self.box((x, y, 0), (x + thickness, y + thickness, height), material)

    def frame(self, low: Point, high: Point, bar: float, material: Material) -> None:
        """Four bars along the edges of an upright rectangle that faces y."""
        (x0, y0, z0), (x1, y1, z1) = low, high
        self.box(low, (x0 + bar, y1, z1), material)
        self.box((x1 - bar, y0, z0), high, material)
        self.box(low, (x1, y1, z0 + bar), material)
        self.box((x0, y0, z1 - bar), high, material)


def _signed_power(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)
