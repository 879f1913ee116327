"""Whether an object exists and what it is, tallied by viewpoint, so that staring from one place proves little."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import atan2, hypot, log2, tau
from typing import NamedTuple

from ..util.arrays import Array

_SECTORS = 12  # round an object
_RANGE_BANDS = 3  # up to 2 m, up to 4 m, and beyond
_LOOKS_PER_VIEWPOINT = 6  # later looks from a viewpoint replace earlier ones, and add no weight
_MISS_WEIGHT = 0.25  # in the score; a detector often misses what is there


class Tally(NamedTuple):
    """The looks at an object from one viewpoint."""

    hits: float
    misses: float  # looks that showed it well and did not detect it
    scores: dict[str, float]  # summed by class

    def scaled(self, factor: float) -> "Tally":
        scores = {label: factor * score for label, score in self.scores.items()}
        return Tally(factor * self.hits, factor * self.misses, scores)

    def capped(self) -> "Tally":
        looks = self.hits + self.misses
        return self.scaled(_LOOKS_PER_VIEWPOINT / looks) if looks > _LOOKS_PER_VIEWPOINT else self


def viewpoint_of(offset: Array) -> int:
    """The number of the viewpoint at `offset` (3,) from an object."""
    x, y, _ = offset.tolist()
    band = min(int(log2(max(hypot(x, y), 1))), _RANGE_BANDS - 1)
    return band * _SECTORS + round(atan2(y, x) / tau * _SECTORS) % _SECTORS


@dataclass(frozen=True, eq=False)
class Evidence:
    tallies: dict[int, Tally] = field(default_factory=dict)  # by viewpoint

    def with_hit(self, viewpoint: int, label: str, score: float) -> "Evidence":
        return self.joined(Evidence({viewpoint: Tally(1, 0, {label: score})}))

    def with_miss(self, viewpoint: int) -> "Evidence":
        return self.joined(Evidence({viewpoint: Tally(0, 1, {})}))

    def joined(self, other: "Evidence") -> "Evidence":
        tallies = dict(self.tallies)
        for viewpoint, tally in other.tallies.items():
            tallies[viewpoint] = _summed([tallies[viewpoint], tally]).capped() if viewpoint in tallies else tally
        return Evidence(tallies)

    @cached_property
    def total(self) -> Tally:
        return _summed(self.tallies.values())

    @cached_property
    def viewpoints_with_hits(self) -> int:
        return sum(tally.hits > 0 for tally in self.tallies.values())

    @property
    def viewpoints_with_misses(self) -> int:
        return sum(tally.misses > tally.hits for tally in self.tallies.values())

    def hypotheses(self) -> dict[str, float]:
        """Each class that it was taken for, with a score from 0 to 1; the best first."""
        looks = self.total.hits + _MISS_WEIGHT * self.total.misses
        ranked = sorted(self.total.scores.items(), key=lambda pair: -pair[1])
        return {label: score / looks for label, score in ranked}


def _summed(tallies: Iterable[Tally]) -> Tally:
    hits = 0.0
    misses = 0.0
    scores: dict[str, float] = {}
    for tally in tallies:
        hits += tally.hits
        misses += tally.misses
        for label, score in tally.scores.items():
            scores[label] = scores.get(label, 0) + score
    return Tally(hits, misses, scores)
