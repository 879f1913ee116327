"""The floor under a sensor that may be at any height: each cloud's evidence, weighed with that of earlier ones."""

from collections.abc import Sequence

import numpy as np

from ..cloud.floor import Floor
from ..cloud.floor_scores import FloorScores
from ..cloud.gravity import FloorSource, log_odds_of_ups
from ..util.arrays import Array

SAME_HEIGHT = 0.12  # metres by which the floor may move from one frame to the next, and still be the same
_HEIGHT_DEVIATION = 0.07  # metres
_FIRST_TRUST = 5.0  # log-odds for the height at which the floor was seen once
_TRUST_STEP = 1.5  # which each further sighting adds, up to...
_MAX_TRUST = 14.5  # ...more than a table top that fills the view gains, and less than the floor of a room
_MAX_SHORTFALL = 4.0  # log-odds that one frame can hold against a direction
_FRAME_WEIGHT = 0.15  # successive frames show the same, so each counts for little
_UP_DECAY = 0.95  # from frame to frame
_VOTE = 2.0  # log-odds for a direction that the network has selected
_SAME_UP_COSINE = 0.7


def peak_at(heights: Array, height: float, log_odds: float) -> Array:
    """A prior over `heights`."""
    return np.asarray(log_odds * np.exp(-0.5 * ((heights - height) / _HEIGHT_DEVIATION) ** 2))


class HeightFilter:
    """Remembers how far the floor is under an anchor: a fixed frame's origin if there is one, or else the sensor.

    All heights, the anchor's too, are along up from the origin of the cloud's surfaces.
    """

    def __init__(self) -> None:
        self._under_anchor = 0.0
        self._trust = 0.0

    def prior(self, scores: FloorScores, anchor: float) -> Array:
        return peak_at(scores.heights, anchor - self._under_anchor, self._trust)

    def update(self, floor: Floor, anchor: float) -> tuple[Floor, FloorSource]:
        """Takes the floor that was chosen with `prior`. Where it is not seen, memory stands in if the two agree."""
        remembered = anchor - self._under_anchor
        agrees = self._trust > 0 and abs(floor.height - remembered) < SAME_HEIGHT
        if floor.seen:
            self._under_anchor = anchor - floor.height
            self._trust = min(self._trust + _TRUST_STEP, _MAX_TRUST) if agrees else _FIRST_TRUST
            return floor, FloorSource.CLOUD
        if agrees:
            return floor._replace(height=remembered), FloorSource.MEMORY
        return floor, FloorSource.GUESS


class UpFilter:
    """Which way up a sensor without transforms is. Follows the room's six directions from frame to frame."""

    def __init__(self) -> None:
        self.up: Array | None = None  # (3,) the latest choice
        self.votes: list[Array] = []  # the network's answers; the detector's thread appends to them
        self._directions = np.zeros((1, 3))
        self._costs = np.zeros(1)

    def update(self, scores: Sequence[FloorScores]) -> Array:
        """(U,) log-odds against each direction, from the frames before this one."""
        directions = np.array([own.up for own in scores])
        earlier = _UP_DECAY * self._costs[(directions @ self._directions.T).argmax(1)]
        log_odds = log_odds_of_ups(scores)
        self._directions = directions
        self._costs = earlier + _FRAME_WEIGHT * np.minimum(log_odds.max() - log_odds, _MAX_SHORTFALL)
        votes = (directions @ np.reshape(self.votes, (-1, 3)).T > _SAME_UP_COSINE).sum(1)
        return np.asarray(earlier - _VOTE * votes)

    def is_latest(self, up: Array) -> bool:
        return self.up is not None and bool(self.up @ up > _SAME_UP_COSINE)
