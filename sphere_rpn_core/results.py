"""What a detector returns, in the coordinates of its input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .cloud.gravity import GravityFrame
from .geometry.boxes import Box
from .util.arrays import Array

__all__ = ["Box", "DetectedObject", "Detections", "MovingObject"]


@dataclass(frozen=True, eq=False)
class DetectedObject:
    label: str
    score: float  # 0 to 1
    center: Array  # (3,) metres; of the bounding sphere
    radius: float
    box: Box  # of the whole object, with the parts that were hidden
    points: int  # how many of the input's points belong to it
    front: Array | None = None  # (3,) the level unit vector that it faces, if its class has a front and that is known

    def as_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "score": round(self.score, 4),
            "center": self.center.round(4).tolist(),
            "radius": round(self.radius, 4),
            "box": self.box.as_json(),
            "front": None if self.front is None else self.front.round(4).tolist(),
            "points": self.points,
        }


@dataclass(frozen=True, eq=False)
class Detections:
    objects: list[DetectedObject]  # best first
    instance: Array  # (N,) index into `objects`, -1 for none
    semantic: Array  # (N,) index into the detector's classes, -1 for an invalid point
    gravity_frame: GravityFrame  # where up and the floor were taken to be

    @property
    def up(self) -> Array:
        """(3,) the unit vector against gravity."""
        return self.gravity_frame.up

    @property
    def floor(self) -> float | None:
        """The floor's height along `up`, or None if it is unknown."""
        return self.gravity_frame.floor

    def keeping(self, kept: list[int]) -> "Detections":
        """With only these objects, whose points are renumbered."""
        if len(kept) == len(self.objects):
            return self
        rank = np.full(len(self.objects) + 1, -1, np.int32)
        rank[kept] = np.arange(len(kept))
        return replace(self, objects=[self.objects[index] for index in kept], instance=rank[self.instance])

    def of_first_points(self, count: int) -> "Detections":
        """With the same objects, and the labels of the first `count` points alone."""
        return replace(self, instance=self.instance[:count], semantic=self.semantic[:count])


@dataclass(frozen=True, eq=False, kw_only=True)
class MovingObject:
    """An object of a class that moves, followed from frame to frame in the fixed frame."""

    id: int
    label: str
    score: float
    box: Box
    velocity: Array  # (3,) metres a second
