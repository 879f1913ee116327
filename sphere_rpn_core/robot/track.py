"""One object of the map, and how its views add up."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..model.instances import upright_box
from ..results import Box
from .sight import Sight, Sighting, evenly
from .transforms import apply

_SIDES = 8  # one view is kept from each, which bounds memory and lets old errors fade
_CONFIRMING = 3  # sightings
_NEW_VIEWPOINT = 0.2  # metres
_MEMORY = 60  # sightings; older evidence fades


@dataclass(frozen=True)
class View:
    points: Array  # (M, 3) on the object
    eye: Array  # (3,) where the sensor was
    blocked: Array  # (B, 2) what stood around the object


@dataclass(frozen=True)
class Shape:
    views: dict[int, View]

    @cached_property
    def points(self) -> Array:
        return np.concatenate([view.points for view in self.views.values()])

    @cached_property
    def box(self) -> Box:
        return Box.upright(upright_box(self.points.astype(np.float64)))

    def moved(self, matrix: Array) -> "Shape":
        def move(view: View) -> View:
            return View(
                apply(matrix, view.points), apply(matrix, view.eye), view.blocked @ matrix[:2, :2].T + matrix[:2, 3]
            )

        return Shape({side: move(view) for side, view in self.views.items()})


@dataclass(eq=False)
class Track:
    id: int
    shape: Shape = field(default_factory=lambda: Shape({}))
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
    seen_beside: set[int] = field(default_factory=set)  # ids that were other objects in the same frame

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

    def take_other_place(self) -> None:
        self.shape, self.floor = self.shape.moved(self.correction), self.floor + self.correction[2, 3]
        self.correction = np.linalg.inv(self.correction)

    def see(self, sighting: Sighting, sight: Sight) -> None:
        centre = sighting.points.mean(0)
        towards = sight.eye - (self.shape.box.center if self.shape.views else centre)
        side = int(np.arctan2(towards[1], towards[0]) % (2 * np.pi) / (2 * np.pi) * _SIDES) % _SIDES
        # Views that the sensor now sees through are from before the object was nudged.
        views = {key: view for key, view in self.shape.views.items() if sight.shares(view.points)[1] < 0.4}
        near = np.linalg.norm(sight.blocked - centre[:2], axis=1) < 1.5 + np.ptp(sighting.points, axis=0).max() / 2
        view = View(sighting.points, sight.eye, sight.blocked[near][:300])
        if side in views and len(view.points) < 0.8 * len(views[side].points):  # cut off by the edge of the image
            view = replace(views[side], eye=view.eye)
        self.shape = Shape(views | {side: view})
        if np.linalg.norm(sight.eye - self.last_eye) > _NEW_VIEWPOINT:
            self.viewpoints, self.last_eye = self.viewpoints + 1, sight.eye
        if self.sightings >= _MEMORY:
            self.evidence = {label: value * 0.9 for label, value in self.evidence.items()}
            self.sightings, self.overlooked = self.sightings * 0.9, self.overlooked * 0.9
        self.evidence[sighting.label] = self.evidence.get(sighting.label, 0) + sighting.score
        self.sightings += 1
        self.floor, self.last_seen, self.seen_through, self.correction = sight.floor, sight.stamp, 0, np.eye(4)

    def absorb(self, other: "Track") -> None:
        views = other.shape.views | self.shape.views
        for side in other.shape.views.keys() & self.shape.views.keys():
            both = np.concatenate([self.shape.views[side].points, other.shape.views[side].points])
            views[side] = replace(views[side], points=evenly(both, 300))
        self.shape = Shape(views)
        for label, value in other.evidence.items():
            self.evidence[label] = self.evidence.get(label, 0) + value
        self.sightings, self.viewpoints = self.sightings + other.sightings, max(self.viewpoints, other.viewpoints)
        self.last_seen = max(self.last_seen, other.last_seen)
