"""The object map as its readers get it: a copy that later frames do not change."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classes import Traits
from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..util.arrays import Array


@dataclass(frozen=True)
class View:
    """From where an object was seen."""

    sensor_origin: Array  # (3,)
    blocked: Array  # (B, 2) what stood around the object then

    def transformed(self, matrix: Array) -> "View":
        return View(transform_points(matrix, self.sensor_origin), self.blocked @ matrix[:2, :2].T + matrix[:2, 3])


@dataclass(frozen=True, eq=False, kw_only=True)
class MappedObject:
    """In the fixed frame, in metres."""

    id: int
    label: str
    traits: Traits
    score: float
    box: Box
    points: Array  # (M, 3) on its surface
    floor: float  # the floor's height under it
    settled: bool  # whether it was seen from more than one place
    views: tuple[View, ...]


class Snapshot(NamedTuple):
    frame: str  # empty while no transform has led to a fixed frame
    objects: list[MappedObject]  # the confirmed ones
    robot: Array | None  # (3,) its last position

    def nearest(self, label: str, max_distance: float) -> list[tuple[MappedObject, float]]:
        """Objects with their distance from the robot, nearest first. No label means any, and a distance of 0 too."""
        robot = np.zeros(3) if self.robot is None else self.robot
        found = []
        for mapped in self.objects:
            distance = float(np.linalg.norm((mapped.box.center - robot)[:2]))
            if label in ("", mapped.label) and distance <= (max_distance or np.inf):
                found.append((mapped, distance))
        return sorted(found, key=lambda pair: pair[1])
