"""Which frames of a sensor count as evidence: five a second, and none once it has dwelt on an unchanged scene."""

import numpy as np

from ..geometry.range_image import SHAPE, look_up
from ..sensors.rate_limit import RateLimit
from ..util.arrays import Array
from .observation import Observation

LOOKS_PER_SECOND = 5.0  # frames in between say nothing new, and only get their ids
_NEW_PLACE = 0.2  # metres of travel that make a new viewpoint...
_NEW_DIRECTION = np.radians(10)  # ...and the turn that does
_DWELL = 4.0  # seconds for which a viewpoint, or a change in front of it, is news...
_DWELL_LOOKS = 5  # ...and the looks that a slow detector gets in any case
_CHANGE = 0.1  # metres by which a range must differ...
_CHANGE_PER_METER = 0.04  # ...how that grows with range...
_CHANGE_LOOKS = 3  # ...and for how many looks in a row
_CHANGED_SHARE = 0.3  # of an object's points; its outline alone flickers with the sensor's noise


class Viewpoint:
    """One sensor's present place. Times are in seconds."""

    def __init__(self) -> None:
        self._rate_limit = RateLimit()
        self._anchor: Array | None = None  # (4, 4) the sensor's pose on arrival
        self._origin = np.zeros(3)
        self._looks = 0
        self._now = 0.0
        self._fresh_until = 0.0
        self._dwell = _DWELL
        self._ranges = np.full(SHAPE, np.inf)  # the scene as it last settled
        self._differing = np.zeros(SHAPE, int)  # looks in a row
        self._changed_at = np.full(SHAPE, -np.inf)

    def is_due(self, stamp: int) -> bool:
        return self._rate_limit.admits(stamp, LOOKS_PER_SECOND)

    def look(self, observation: Observation, now: float) -> None:
        if self._has_left(observation):
            self._anchor = observation.to_fixed
            self._origin = observation.sensor_origin
            self._looks = 0
            self._fresh_until = now + _DWELL
            self._ranges = observation.ranges
            self._differing[:] = 0
            self._changed_at[:] = -np.inf
        else:
            self._dwell = max(_DWELL, _DWELL_LOOKS * (now - self._now))
            self._note_changes(observation.ranges, now)
        self._looks += 1
        self._now = now

    def is_news(self, points: Array) -> bool:
        """Whether the last look can say something new about the object at `points` (N, 3)."""
        if self._now < self._fresh_until or self._looks <= _DWELL_LOOKS:
            return True
        changed_at = look_up(points, self._origin, self._changed_at)
        return bool(np.mean(changed_at > self._now - self._dwell) > _CHANGED_SHARE)

    def _has_left(self, observation: Observation) -> bool:
        if self._anchor is None:
            return True
        turn_cosine = (np.vdot(self._anchor[:3, :3], observation.to_fixed[:3, :3]) - 1) / 2
        travel = np.linalg.norm(observation.sensor_origin - self._origin)
        return bool(travel > _NEW_PLACE or turn_cosine < np.cos(_NEW_DIRECTION))

    def _note_changes(self, ranges: Array, now: float) -> None:
        returned = np.isfinite(ranges)  # a dark surface comes and goes, which is no change
        finite = np.where(returned, ranges, 0)
        differs = returned & (np.abs(finite - self._ranges) > _CHANGE + _CHANGE_PER_METER * finite)
        self._differing = (self._differing + 1) * differs
        changed = self._differing >= _CHANGE_LOOKS
        self._ranges = np.where(changed, ranges, self._ranges)
        self._changed_at[changed] = now
