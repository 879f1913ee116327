"""Objects that move by themselves, such as people: an id and a velocity for each, and no place in the map."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..results import MovingObject
from ..util.arrays import Array
from .observation import Measurement
from .track import Ids

_POSITION_ERROR = 0.12  # metres; the deviation of a detected box's center
_ACCELERATION = 0.5  # square metres per cubic second; how fast a walker's velocity wanders
_FIRST_SPEED = 1.5  # metres a second; the deviation of a velocity that is not yet known
_GATE = 0.5  # metres from the predicted place within which a detection matches...
_GATE_DEVIATIONS = 2.5  # ...and the prediction's deviations on top of that
_SHOWN_FOR = 0.7  # seconds since its last detection
_KEPT_FOR = 2.0
_NO_MATCH = 1e6


@dataclass(frozen=True, eq=False, kw_only=True)
class _Filter:
    """A Kalman filter for constant velocity over the floor."""

    id: int
    last: Measurement
    time: float  # of its last detection
    state: Array  # (2, 2): the position and the velocity, in x and y
    covariance: Array  # (2, 2) of the two, alike for x and y

    def predicted(self, now: float) -> tuple[Array, Array]:
        elapsed = now - self.time
        motion = np.array([[1, elapsed], [0, 1]])
        noise = _ACCELERATION * np.array([[elapsed**3 / 3, elapsed**2 / 2], [elapsed**2 / 2, elapsed]])
        return motion @ self.state, motion @ self.covariance @ motion.T + noise

    def updated(self, measurement: Measurement, now: float) -> "_Filter":
        state, covariance = self.predicted(now)
        gain = covariance[0] / (covariance[0, 0] + _POSITION_ERROR**2)
        state = state + np.outer(gain, measurement.box.center[:2] - state[0])
        covariance = covariance - np.outer(gain, covariance[0])
        return replace(self, last=measurement, time=now, state=state, covariance=covariance)


class MoverTracker:
    """Times are seconds on the map's clock."""

    def __init__(self, ids: Ids) -> None:
        self._ids = ids
        self._filters: list[_Filter] = []

    def update(self, measurements: list[Measurement], now: float, is_late: bool) -> dict[Measurement, int]:
        """Returns the id of each measurement. A late frame changes no velocity."""
        self._filters = [each for each in self._filters if now - each.time < _KEPT_FOR]
        ids = {}
        costs = self._costs(measurements, now)
        for row, column in zip(*linear_sum_assignment(costs), strict=True):
            if costs[row, column] < _NO_MATCH:
                ids[measurements[row]] = self._filters[column].id
                if not is_late:
                    self._filters[column] = self._filters[column].updated(measurements[row], now)
        for measurement in measurements:
            if measurement not in ids:
                ids[measurement] = self._ids.take()
                if not is_late:
                    self._filters.append(_started(ids[measurement], measurement, now))
        return ids

    def objects(self, now: float) -> list[MovingObject]:
        return [_published(each, now) for each in self._filters if now - each.time < _SHOWN_FOR]

    def transform(self, matrix: Array) -> None:
        self._filters = [_transformed(each, matrix) for each in self._filters]

    def _costs(self, measurements: list[Measurement], now: float) -> Array:
        costs = np.full((len(measurements), len(self._filters)), _NO_MATCH)
        for column, each in enumerate(self._filters):
            state, covariance = each.predicted(now)
            deviation = np.sqrt(covariance[0, 0])
            for row, measurement in enumerate(measurements):
                distance = np.linalg.norm(measurement.box.center[:2] - state[0])
                if measurement.label == each.last.label and distance < _GATE + _GATE_DEVIATIONS * deviation:
                    costs[row, column] = distance + deviation  # of two equally near, the one seen last
        return costs


def _started(number: int, measurement: Measurement, now: float) -> _Filter:
    state = np.array([measurement.box.center[:2], [0, 0]])
    covariance = np.diag([_POSITION_ERROR**2, _FIRST_SPEED**2])
    return _Filter(id=number, last=measurement, time=now, state=state, covariance=covariance)


def _transformed(each: _Filter, matrix: Array) -> _Filter:
    position = transform_points(matrix, np.append(each.state[0], 0))[:2]
    last = replace(each.last, box=each.last.box.transformed(matrix))
    return replace(each, last=last, state=np.array([position, matrix[:2, :2] @ each.state[1]]))


def _published(each: _Filter, now: float) -> MovingObject:
    (position, velocity), _ = each.predicted(now)
    box = each.last.box
    return MovingObject(
        id=each.id,
        label=each.last.label,
        score=each.last.score,
        box=Box(np.append(position, box.center[2]), box.size, box.rotation),
        velocity=np.append(velocity, 0),
    )
