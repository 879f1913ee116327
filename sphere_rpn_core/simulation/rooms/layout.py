"""A room's walls and floor plan: where there is still space, and how to put something there."""

from dataclasses import dataclass, field

import numpy as np

from ...geometry.rigid import yaw_rotation
from ...util.arrays import Array
from .fixtures import WALL_THICKNESS
from .materials import material
from .rng import Rng
from .shapes import Point, Shape

_CELL = 0.05


@dataclass
class Wall:
    """Its x axis runs from `origin` along the wall, with the room at y < 0."""

    origin: Array
    yaw: float
    length: float
    taken: list[tuple[float, float]] = field(default_factory=list)  # spans that are in use at eye height
    holes: list[tuple[float, float, float, float]] = field(default_factory=list)  # left, right, bottom, top

    def point(self, x: float, y: float = 0, z: float = 0) -> Array:
        return np.asarray(self.origin + yaw_rotation(self.yaw) @ [x, y, z])


class Layout:
    """A rectangular or L-shaped room from (0, 0) to (width, depth), with its floor at z = 0."""

    def __init__(self, rng: Rng, width: float, depth: float) -> None:
        self.rng = rng
        self.width = width
        self.depth = depth
        self.height = rng(2.35, 3.1)
        self.shape = Shape.of("wall")
        self.occupied = np.zeros((int(width / _CELL) + 1, int(depth / _CELL) + 1), bool)
        corners = [(0.0, 0.0), (0.0, depth), (width, depth), (width, 0.0)]
        if min(width, depth) > 3.2 and rng.chance(0.4):
            x, y = width - rng(0.4, width * 0.4), depth - rng(0.4, depth * 0.4)
            corners[2:3] = [(x, depth), (x, y), (width, y)]
            self.occupied[int(x / _CELL) :, int(y / _CELL) :] = True
        self.walls = [
            Wall(np.array([*a, 0]), np.arctan2(b[1] - a[1], b[0] - a[0]), np.hypot(b[0] - a[0], b[1] - a[1]))
            for a, b in zip(corners, corners[1:] + corners[:1], strict=True)
        ]

    def reserve(self, corner: Point, opposite: Point) -> bool:
        """Takes the rectangle of floor between two corners, if it is free."""
        low, high = np.minimum(corner, opposite)[:2], np.maximum(corner, opposite)[:2]
        if (low < -0.02).any() or (high > [self.width + 0.02, self.depth + 0.02]).any():
            return False
        (x0, y0), (x1, y1) = (low / _CELL + 1).astype(int), (high / _CELL).astype(int)
        if self.occupied[x0:x1, y0:y1].any():
            return False
        self.occupied[x0:x1, y0:y1] = True
        return True

    def along_wall(self, width: float, depth: float, tall: bool) -> tuple[Wall, float] | None:
        """Takes a stretch of wall and the floor before it. Returns the wall and where the stretch starts."""
        for _ in range(14):
            wall = self.rng.pick(self.walls)
            if width > wall.length + 1e-6:
                continue
            room = wall.length - width
            x = self.rng.pick([0, room, min(0.66, room)]) if self.rng.chance(0.3) else self.rng(0, room)
            if tall and any(x < right and x + width > left for left, right in wall.taken):
                continue
            if depth == 0 or self.reserve(wall.point(x), wall.point(x + width, -depth)):
                wall.taken += [(x, x + width)] if tall else []
                return wall, x
        return None

    def against_wall(self, shape: Shape, tall: bool | None = None) -> bool:
        """Puts `shape` with its back to a wall."""
        low, high = shape.bounds
        gap = 0 if high[1] < 0.03 else self.rng(0, 0.08)
        depth = 0 if low[2] > 0.5 else high[1] - low[1] + gap
        if spot := self.along_wall(high[0] - low[0], depth, high[2] > 1.35 if tall is None else tall):
            self.shape.add(shape, spot[0].point(spot[1] - low[0], -high[1] - gap), spot[0].yaw)
        return spot is not None

    def anywhere(self, shape: Shape, square: bool = True) -> bool:
        """Puts `shape` on free floor, parallel to the walls if `square`."""
        low, high = shape.bounds
        for _ in range(10):
            yaw = self.rng.count(0, 3) * np.pi / 2
            at = np.array([self.rng(0, self.width), self.rng(0, self.depth), 0])
            if self.reserve(at + yaw_rotation(yaw) @ low, at + yaw_rotation(yaw) @ high):
                self.shape.add(shape, at, yaw + self.rng.about(0.03 if square else 0.5))
                return True
        return False

    def free_spots(self, clearance: float = 0.15) -> Array:
        """(N, 2) places where a sensor could stand."""
        size = 2 * int(clearance / _CELL) + 1
        windows = np.lib.stride_tricks.sliding_window_view(self.occupied, (size, size))
        free = (np.argwhere(~windows.any((2, 3))) + size / 2) * _CELL
        return free if len(free) else np.array([[self.width / 2, self.depth / 2]])

    def enclose(self, floors: str) -> None:
        """Builds the floor, the ceiling, the walls around their holes, and the hall that open doors show."""
        rng = self.rng
        shape = self.shape
        top = self.height
        paint = material(rng, "white white paint paint")
        skirting = material(rng, "white white wood dark")
        skirt = rng.pick([0.001, rng(0.06, 0.14), rng(0.06, 0.14)])
        tiled = rng.chance(0.15)
        for wall in self.walls:
            own = material(rng, "paint stone wood") if rng.chance(0.08) else paint
            panels = Shape.of("wall")
            left = -0.001
            for start, end, sill, lintel in [*sorted(wall.holes), (wall.length, wall.length, 0, 0)]:
                panels.box((left, 0, 0), (start, WALL_THICKNESS, top), own)
                panels.box((left, -0.015, 0), (start, 0, skirt), skirting)
                if tiled:
                    panels.box((left, -0.01, 0), (start, 0, 1.15), skirting)
                panels.box((start, 0, -0.1), (end, WALL_THICKNESS, sill - 0.001), own)
                panels.box((start, 0, lintel), (end, WALL_THICKNESS, top), own)
                left = end
            shape.add(panels, wall.origin, wall.yaw)
        hall = rng(1.1, 2.5)
        low, high = (-hall, -hall), (self.width + hall, self.depth + hall)
        shape.start("wall")
        shape.box((*low, -0.2), (*high, top + 0.2), paint)
        shape.start("floor")
        shape.box((*low, -0.1), (*high, 0), material(rng, floors))
        if rng.chance(0.3):
            x, y = rng(0, self.width / 2), rng(0, self.depth / 2)
            shape.box((x, y, 0), (x + self.width * 0.45, y + self.depth * 0.45, 0.012), material(rng, "pattern fabric"))
        shape.start("clutter")
        shape.box((*low, top), (*high, top + 0.1), material(rng, "white"))
