"""One object of the map, and how its views add up."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry.rigid import transform_points
from ..util.arrays import Array
from .observation import Measurement, Observation
from .snapshot import View
from .surface import Surface

_SIDES = 8
_CONFIRMING = 3  # sightings
_NEW_VIEWPOINT = 0.2  # metres
_MEMORY = 60  # sightings; older evidence fades


@dataclass(eq=False)
class Track:
    id: int
    surface: Surface
    views: dict[int, View] = field(default_factory=dict)  # the last from each side
    evidence: dict[str, float] = field(default_factory=dict)  # summed scores by class
    sightings: float = 0
    misses: float = 0  # frames that showed its surface without detecting it
    viewpoints: int = 0
    floor: float = 0.0  # its height in the fixed frame
    last_seen: int = 0
    last_viewpoint: Array = field(default_factory=lambda: np.full(3, np.inf))
    free_space_evidence: int = 0  # frames in a row
    # Localisation has moved by this since the object was last seen. Whether the object's place was wrong with it shows
    # only when it is seen again, so it is looked for in both places.
    correction: Array = field(default_factory=lambda: np.eye(4))
    seen_beside: dict[int, int] = field(default_factory=dict)  # by id, the frames that showed both as two objects

    @property
    def label(self) -> str:
        return max(self.evidence, key=self.evidence.__getitem__)

    @property
    def score(self) -> float:
        return self.evidence[self.label] / (self.sightings + 0.25 * self.misses)

    @property
    def confirmed(self) -> bool:
        return self.sightings >= _CONFIRMING and self.sightings >= 0.6 * self.misses

    @property
    def settled(self) -> bool:
        """Confirmed, and from more than one place."""
        return self.confirmed and self.viewpoints > 1

    def corrected_place(self) -> Array | None:
        """Where else its centre may be, if that is somewhere else."""
        center = self.surface.box.center
        moved = transform_points(self.correction, center)
        return moved if np.abs(moved - center).max() > 0.1 else None

    def move(self, matrix: Array) -> None:
        self.surface, self.floor = self.surface.transformed(matrix), self.floor + matrix[2, 3]
        self.views = {side: view.transformed(matrix) for side, view in self.views.items()}

    def take_other_place(self) -> None:
        self.move(self.correction)
        self.correction = np.linalg.inv(self.correction)

    def see(self, measurement: Measurement, observation: Observation) -> None:
        if self.sightings:
            self.surface = self.surface.seen(measurement.points, observation)
        box = self.surface.box
        x, y, _ = observation.sensor_origin - box.center
        near = np.linalg.norm(observation.blocked - box.center[:2], axis=1) < 1.5 + box.size[0] / 2
        side = round(np.arctan2(y, x) / (2 * np.pi) * _SIDES) % _SIDES
        self.views = self.views | {side: View(observation.sensor_origin, observation.blocked[near][:300])}
        if np.linalg.norm(observation.sensor_origin - self.last_viewpoint) > _NEW_VIEWPOINT:
            self.viewpoints, self.last_viewpoint = self.viewpoints + 1, observation.sensor_origin
        if self.sightings >= _MEMORY:
            self.evidence = {label: value * 0.9 for label, value in self.evidence.items()}
            self.sightings, self.misses = self.sightings * 0.9, self.misses * 0.9
        self.evidence[measurement.label] = self.evidence.get(measurement.label, 0) + measurement.score
        self.sightings += 1
        self.floor, self.last_seen, self.free_space_evidence, self.correction = (
            observation.floor,
            observation.stamp,
            0,
            np.eye(4),
        )

    def absorb(self, other: "Track") -> None:
        self.surface, self.views = self.surface.joined(other.surface), other.views | self.views
        for label, value in other.evidence.items():
            self.evidence[label] = self.evidence.get(label, 0) + value
        self.sightings, self.viewpoints = self.sightings + other.sightings, max(self.viewpoints, other.viewpoints)
        self.last_seen = max(self.last_seen, other.last_seen)
