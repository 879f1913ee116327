"""One object of the map, and how its views add up."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import atan2, dist, inf, tau

import numpy as np

from ..classes import Traits
from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.time import SECOND
from .evidence import Evidence, viewpoint_of
from .extent import Extent
from .observation import Measurement, Observation
from .snapshot import MappedObject, View
from .surface import Surface, spacing_for

_SIDES = 8  # from each of which the last view is kept
_VIEW_REACH = 1.5  # metres beyond an object within which a view keeps what stood there...
_VIEW_POINTS = 300  # ...and in how many points
_LAST_SEEN_STEP = SECOND  # so that a parked robot's objects are not new objects with every frame
_SETTLING_TRAVEL = 0.2  # metres between two viewpoints
_LABEL_LEAD = 1.2  # times the present class's score, which another needs to replace it
_ALIKE_SHARE = 0.25  # of the best class's score, from which another class is plausible
_AGAINST_UNDETECTED = 0.6  # votes against a point; less than one for it, since a detection often covers only a part
_AGAINST_FREE = 2.0
_MIN_WEIGHT = 0.05  # of a view that shows only a corner
_COMPANY_KEPT = 64  # objects
_MAX_LEGS = 1.0  # metres; what hangs higher over the floor does not stand on it, whatever its class
# The error of a box's center that no number of views averages out, and what one view adds, as deviations.
_POSE_ERROR = 0.03  # metres
_UNSEEN_SHARE = 0.08  # of the box's size


@dataclass
class Ids:
    upcoming: int = 1

    def take(self) -> int:
        self.upcoming += 1
        return self.upcoming - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """All that is stored of an object. It is never changed, so that snapshots and saving need no lock."""

    id: int
    label: str
    surface: Surface
    extent: Extent
    evidence: Evidence = field(default_factory=Evidence)
    views: dict[int, View] = field(default_factory=dict)  # by side
    first_origin: Array | None = None  # (3,) from where it was first seen in this run
    settled: bool = False
    floor: float
    floor_is_known: bool
    last_seen: int = 0
    name: str = ""
    pinned: bool = False
    relabeled: bool = False  # by the user, whose word stands

    @classmethod
    def of(cls, number: int, measurement: Measurement, observation: Observation) -> "Estimate":
        """Without evidence as yet."""
        return cls(
            id=number,
            label=measurement.label,
            surface=Surface.of(measurement.points),
            extent=Extent.of(measurement.box),
            floor=observation.floor,
            floor_is_known=observation.floor_is_known,
        )

    @cached_property
    def box(self) -> Box:
        """Before it is stood on the floor."""
        return self.extent.box_around(self.surface.points)

    @property
    def is_edited(self) -> bool:
        return bool(self.name or self.pinned or self.relabeled)

    def could_be(self, label: str) -> bool:
        scores = self.evidence.total.scores
        return label == self.label or scores.get(label, 0) > _ALIKE_SHARE * max(scores.values(), default=0)

    def seen(self, measurement: Measurement, observation: Observation) -> "Estimate":
        if self.pinned:
            return replace(self, last_seen=observation.stamp, views=self._views_with(observation))
        if self.evidence.total.hits:
            occupied, free = observation.visibility(self.surface.candidates)
            against = _AGAINST_UNDETECTED * occupied + _AGAINST_FREE * free
            surface = self.surface.seen(measurement.points, observation.sensor_origin, against, spacing_for(self.box))
        else:
            surface = Surface.of(measurement.points)
        shown = min(max(float(measurement.box.size.prod() / self.box.size.prod()), _MIN_WEIGHT), 1)
        viewpoint = viewpoint_of(observation.sensor_origin - self.box.center)
        evidence = self.evidence.with_hit(viewpoint, measurement.label, measurement.score)
        first_origin = observation.sensor_origin if self.first_origin is None else self.first_origin
        has_moved = dist(first_origin, observation.sensor_origin) > _SETTLING_TRAVEL
        takes_floor = observation.floor_is_known or not self.floor_is_known
        estimate = replace(
            self,
            label=self._label_for(evidence),
            surface=surface,
            extent=self.extent.seen(measurement, shown, surface.points, observation.wall_yaw),
            evidence=evidence,
            views=self._views_with(observation),
            first_origin=first_origin,
            settled=self.settled or has_moved,
            floor=observation.floor if takes_floor else self.floor,
            floor_is_known=self.floor_is_known or observation.floor_is_known,
            last_seen=observation.stamp,
        )
        extent = estimate.extent.with_longer_side_first(estimate.box)
        return estimate if extent is estimate.extent else replace(estimate, extent=extent)

    def seen_again(self, stamp: int) -> "Estimate":
        """By a look that says nothing new."""
        return self if abs(stamp - self.last_seen) < _LAST_SEEN_STEP else replace(self, last_seen=stamp)

    def missed(self, observation: Observation) -> "Estimate":
        viewpoint = viewpoint_of(observation.sensor_origin - self.box.center)
        return replace(self, evidence=self.evidence.with_miss(viewpoint))

    def joined(self, other: "Estimate") -> "Estimate":
        """The two were one object. This one's id stays."""
        evidence = self.evidence.joined(other.evidence)
        return replace(
            self,
            label=self._label_for(evidence),
            surface=self.surface.joined(other.surface, spacing_for(self.box)),
            evidence=evidence,
            views=other.views | self.views,
            settled=self.settled or other.settled,
            last_seen=max(self.last_seen, other.last_seen),
        )

    def succeeding(self, gone: "Estimate") -> "Estimate":
        """This is `gone` in a new place."""
        label = gone.label if gone.relabeled else self.label
        return replace(self, id=gone.id, name=gone.name, relabeled=gone.relabeled, label=label)

    def with_label(self, label: str) -> "Estimate":
        """By the user. An empty one leaves the class to the evidence again."""
        return replace(self, label=label or next(iter(self.evidence.hypotheses())), relabeled=bool(label))

    def transformed(self, matrix: Array) -> "Estimate":
        foot = np.array([*self.extent.center[:2], self.floor])
        return replace(
            self,
            surface=self.surface.transformed(matrix),
            extent=self.extent.transformed(matrix),
            views={side: view.transformed(matrix) for side, view in self.views.items()},
            first_origin=None if self.first_origin is None else transform_points(matrix, self.first_origin),
            floor=float(transform_points(matrix, foot)[2]),
        )

    def published(self, traits: Traits) -> MappedObject:
        hypotheses = self.evidence.hypotheses()
        score = 1.0 if self.relabeled else hypotheses[self.label]
        box = self._standing_box() if traits.stands_on_floor and self.floor_is_known else self.box
        return MappedObject(
            id=self.id,
            label=self.label,
            traits=traits,
            score=score,
            box=box,
            points=self.surface.points,
            floor=self.floor,
            settled=self.settled or self.pinned,
            views=tuple(self.views.values()),
            front=self.extent.front() if traits.has_front else None,
            name=self.name,
            pinned=self.pinned,
            last_seen=self.last_seen,
            hypotheses={self.label: score} | {k: min(v, score) for k, v in hypotheses.items() if k != self.label},
            covariance=self._covariance(box),
        )

    def _label_for(self, evidence: Evidence) -> str:
        scores = evidence.total.scores
        best = max(scores, key=scores.__getitem__)
        stays = self.relabeled or scores[best] < _LABEL_LEAD * scores.get(self.label, 0)
        return self.label if stays else best

    def _views_with(self, observation: Observation) -> dict[int, View]:
        x, y, _ = observation.sensor_origin - self.box.center
        side = round(atan2(y, x) / tau * _SIDES) % _SIDES
        offsets = observation.blocked - self.box.center[:2]
        around = observation.blocked[np.hypot(*offsets.T) < _VIEW_REACH + self.box.size[0] / 2]
        return self.views | {side: View(observation.sensor_origin, around[:: len(around) // _VIEW_POINTS + 1])}

    def _standing_box(self) -> Box:
        box = self.box
        top = box.center[2] + box.size[2] / 2
        if top <= self.floor or top - box.size[2] > self.floor + _MAX_LEGS:
            return box
        center = np.array([*box.center[:2], (top + self.floor) / 2])
        return Box(center, np.array([*box.size[:2], top - self.floor]), box.rotation)

    def _covariance(self, box: Box) -> Array:
        unseen = box.rotation * (_UNSEEN_SHARE * box.size) ** 2 @ box.rotation.T
        per_viewpoint = self.extent.scatter + unseen
        return np.asarray(per_viewpoint / self.evidence.viewpoints_with_hits + _POSE_ERROR**2 * np.eye(3))


@dataclass(eq=False)
class Track:
    """An estimate, and what is known about it only in this run. Times are seconds on the map's clock."""

    estimate: Estimate
    row: int = -1  # in the table
    confirmed: bool = False
    is_unverified: bool = False  # loaded, and not detected since
    born_at: float = -inf
    seen_at: float = -inf  # when it was last detected, or last carried along with the robot
    hit_at: float = -inf  # when a detection last counted...
    judged_at: float = -inf  # ...and when a look that did not detect it did
    free_looks: int = 0  # in a row, that saw through its place
    # By id, the looks in which its detection covered that track too, and those in which that had its own.
    company: dict[int, tuple[int, int]] = field(default_factory=dict)

    def note_company(self, number: int, as_one: bool) -> None:
        looks_as_one, looks_as_two = self.company.pop(number, (0, 0))
        self.company[number] = (looks_as_one + as_one, looks_as_two + (not as_one))
        if len(self.company) > _COMPANY_KEPT:
            del self.company[next(iter(self.company))]
