"""One object of the map, and how its views add up."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from .shape import Shape
from .sight import Sight, Sighting
from .transforms import apply

_SIDES = 8
_CONFIRMING = 3  # sightings
_NEW_VIEWPOINT = 0.2  # metres
_MEMORY = 60  # sightings; older evidence fades


@dataclass(frozen=True)
class View:
    eye: Array  # (3,) where the sensor was
    blocked: Array  # (B, 2) what stood around the object

    def moved(self, matrix: Array) -> "View":
        return View(apply(matrix, self.eye), self.blocked @ matrix[:2, :2].T + matrix[:2, 3])


@dataclass(eq=False)
class Track:
    id: int
    shape: Shape
    views: dict[int, View] = field(default_factory=dict)  # the last from each side
    evidence: dict[str, float] = field(default_factory=dict)  # summed scores by class
    sightings: float = 0
    overlooked: float = 0  # frames that showed its surface without detecting it
    viewpoints: int = 0
    floor: float = 0.0  # its height in the fixed frame
    last_seen: int = 0
    last_eye: Array = field(default_factory=lambda: np.full(3, np.inf))
    seen_through: int = 0  # frames in a row
    # Localisation has moved by this since the object was last seen. Whether the object's place was wrong with it shows
    # only when it is seen again, so it is looked for in both places.
    correction: Array = field(default_factory=lambda: np.eye(4))
    seen_beside: dict[int, int] = field(default_factory=dict)  # by id, the frames that showed both as two objects

    @property
    def label(self) -> str:
        return max(self.evidence, key=self.evidence.__getitem__)

    @property
    def score(self) -> float:
        return self.evidence[self.label] / (self.sightings + 0.25 * self.overlooked)

    @property
    def confirmed(self) -> bool:
        return self.sightings >= _CONFIRMING and self.sightings >= 0.6 * self.overlooked

    @property
    def settled(self) -> bool:
        """Confirmed, and from more than one place."""
        return self.confirmed and self.viewpoints > 1

    def corrected_place(self) -> Array | None:
        """Where else its centre may be, if that is somewhere else."""
        centre = self.shape.box.center
        moved = apply(self.correction, centre)
        return moved if np.abs(moved - centre).max() > 0.1 else None

    def move(self, matrix: Array) -> None:
        self.shape, self.floor = self.shape.moved(matrix), self.floor + matrix[2, 3]
        self.views = {side: view.moved(matrix) for side, view in self.views.items()}

    def take_other_place(self) -> None:
        self.move(self.correction)
        self.correction = np.linalg.inv(self.correction)

    def see(self, sighting: Sighting, sight: Sight) -> None:
        if self.sightings:
            self.shape = self.shape.seen(sighting.points, sight)
        box = self.shape.box
        x, y, _ = sight.eye - box.center
        near = np.linalg.norm(sight.blocked - box.center[:2], axis=1) < 1.5 + box.size[0] / 2
        side = round(np.arctan2(y, x) / (2 * np.pi) * _SIDES) % _SIDES
        self.views = self.views | {side: View(sight.eye, sight.blocked[near][:300])}
        if np.linalg.norm(sight.eye - self.last_eye) > _NEW_VIEWPOINT:
            self.viewpoints, self.last_eye = self.viewpoints + 1, sight.eye
        if self.sightings >= _MEMORY:
            self.evidence = {label: value * 0.9 for label, value in self.evidence.items()}
            self.sightings, self.overlooked = self.sightings * 0.9, self.overlooked * 0.9
        self.evidence[sighting.label] = self.evidence.get(sighting.label, 0) + sighting.score
        self.sightings += 1
        self.floor, self.last_seen, self.seen_through, self.correction = sight.floor, sight.stamp, 0, np.eye(4)

    def absorb(self, other: "Track") -> None:
        self.shape, self.views = self.shape.joined(other.shape), other.views | self.views
        for label, value in other.evidence.items():
            self.evidence[label] = self.evidence.get(label, 0) + value
        self.sightings, self.viewpoints = self.sightings + other.sightings, max(self.viewpoints, other.viewpoints)
        self.last_seen = max(self.last_seen, other.last_seen)
