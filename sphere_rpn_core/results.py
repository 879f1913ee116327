"""What a detector returns, in the coordinates of its input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .cloud.level import Level


@dataclass(frozen=True, eq=False)
class Box:
    """Upright against gravity, and turned to the object."""

    center: Array  # (3,) metres
    size: Array  # (3,) full extents: the longer side, the shorter side, the height
    rotation: Array  # (3, 3); its columns are the box's axes, and the last is up

    @classmethod
    def upright(cls, values: Array) -> "Box":
        """From centre, size and yaw (7,), in a frame with z up."""
        cos, sin = np.cos(values[6]), np.sin(values[6])
        return cls(values[:3], values[3:6].clip(0.01), np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))

    def moved(self, rotation: Array, translation: Array) -> "Box":
        return Box(rotation @ self.center + translation, self.size, rotation @ self.rotation)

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


@dataclass(frozen=True, eq=False)
class DetectedObject:
    label: str
    score: float  # 0 to 1
    center: Array  # (3,) metres; of the bounding sphere
    radius: float
    box: Box
    points: int  # how many of the input's points belong to it

    def as_json(self) -> dict[str, Any]:
        rounded = {
            "score": round(self.score, 4),
            "center": self.center.round(4).tolist(),
            "radius": round(self.radius, 4),
        }
        return {"label": self.label, **rounded, "box": self.box.as_json(), "points": self.points}


@dataclass(frozen=True, eq=False)
class Detections:
    objects: list[DetectedObject]  # best first
    instance: Array  # (N,) index into `objects`, -1 for none
    semantic: Array  # (N,) index into the detector's classes, -1 for an invalid point
    level: Level  # where up and the floor were taken to be

    def keeping(self, kept: list[int]) -> "Detections":
        """With only these objects, whose points are renumbered."""
        if len(kept) == len(self.objects):
            return self
        rank = np.full(len(self.objects) + 1, -1, np.int32)
        rank[kept] = np.arange(len(kept))
        return Detections([self.objects[index] for index in kept], rank[self.instance], self.semantic, self.level)
