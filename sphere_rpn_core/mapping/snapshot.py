"""The object map as its readers get it: a copy that later frames do not change."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ..classes import Traits, spelling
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
    """In the fixed frame, in metres. While nothing about it changes, every snapshot holds the same instance."""

    id: int
    label: str
    traits: Traits
    score: float
    box: Box
    points: Array  # (M, 3) on its surface
    floor: float  # the floor's height under it
    settled: bool  # whether it was seen from more than one place, or is pinned
    views: tuple[View, ...]
    front: Array | None = None  # (3,) the level unit vector that it faces
    name: str = ""  # given by the user
    pinned: bool = False  # by the user, so that it neither moves nor goes
    last_seen: int = 0  # a stamp; 0 if unknown
    hypotheses: dict[str, float] = field(default_factory=dict)  # scores by class, beginning with `label`
    covariance: Array = field(default_factory=lambda: np.zeros((3, 3)))  # of the box's center, in square metres


class Snapshot(NamedTuple):
    frame: str  # empty while no transform has led to a fixed frame
    objects: list[MappedObject]  # the confirmed ones
    robot: Array | None  # (3,) its last position

    def nearest(
        self, labels: str | Collection[str] = (), max_distance: float = 0, name: str = "", at_most: int = 0
    ) -> list[tuple[MappedObject, float]]:
        """Objects with their distance from the robot, nearest first. Whatever is empty or 0 sets no condition."""
        objects = self.objects
        if labels:
            wanted = {labels} if isinstance(labels, str) else set(labels)
            objects = [mapped for mapped in objects if mapped.label in wanted]
        if name:
            objects = [mapped for mapped in objects if mapped.name and same_name(mapped.name, name)]
        centers = np.array([mapped.box.center for mapped in objects]).reshape(-1, 3)
        offsets = centers if self.robot is None else centers - self.robot
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        order = np.argsort(distances, kind="stable")
        order = order[distances[order] <= (max_distance or np.inf)][: at_most or None]
        return list(zip([objects[index] for index in order.tolist()], distances[order].tolist(), strict=True))


def same_name(first: str, second: str) -> bool:
    """Whatever their letter case, their word separators and the composition of their accents."""
    return spelling(normalize("NFKC", first)) == spelling(normalize("NFKC", second))
