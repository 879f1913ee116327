"""Scores objects by class and position."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .ranking import Ranking, mean, percent
from .truth import Annotation


class Match(NamedTuple):
    found: Annotation
    true: Annotation | None  # None if no true object of its class is within reach
    distance: float  # metres
    is_first: bool  # false for a duplicate, whose true object a better detection has taken


def pair_up(
    truth: Sequence[Annotation], found: Sequence[Annotation], reach: float, any_class: bool = False
) -> list[Match]:
    """Gives each detection, best first, the nearest true object of its class; one that is still free, if it can."""
    taken: set[int] = set()
    matches = []
    for guess in sorted(found, key=lambda each: -each.score):
        candidates = [
            (index in taken, distance, index)
            for index, true in enumerate(truth)
            if (any_class or true.label == guess.label) and (distance := _distance(true, guess)) <= reach
        ]
        if candidates:
            is_taken, distance, index = min(candidates)
            taken.add(index)
            matches.append(Match(guess, truth[index], distance, not is_taken))
        else:
            matches.append(Match(guess, None, 0.0, True))
    return matches


def _distance(one: Annotation, other: Annotation) -> float:
    return float(np.sqrt(np.nansum((one.position - other.position) ** 2)))


@dataclass
class PlaceScores:
    reach: float  # metres
    ranking: Ranking = field(default_factory=Ranking)
    errors: list[float] = field(default_factory=list)
    duplicates: int = 0
    switches: int = 0
    _ids: dict[str, str] = field(default_factory=dict)

    def absorb(self, other: "PlaceScores") -> None:
        self.ranking.absorb(other.ranking)
        self.errors += other.errors
        self.duplicates += other.duplicates
        self.switches += other.switches

    def add(self, truth: Sequence[Annotation], found: Sequence[Annotation]) -> None:
        self.ranking.truths.update(true.label for true in truth if not true.optional)
        for guess, true, distance, first in pair_up(truth, found, self.reach):
            if true and first and true.optional:
                continue
            self.ranking.guesses[guess.label].append((guess.score, bool(true and first)))
            if true and first:
                self.errors.append(distance)
            elif true:
                self.duplicates += 1

    def follow_ids(self, truth: Sequence[Annotation], found: Sequence[Annotation]) -> None:
        """Call for each frame, to count how often a true object changes its id."""
        for guess, true, _, first in pair_up(truth, found, self.reach):
            if true and first and true.id and guess.id:
                self.switches += self._ids.get(true.id, guess.id) != guess.id
                self._ids[true.id] = guess.id

    def figures(self) -> dict[str, Any]:
        """Rates in percent."""
        ranking = self.ranking
        labels = sorted(set(ranking.truths) | set(ranking.guesses))
        rates = {"recall": ranking.recall, "precision": ranking.precision, "AP": ranking.average_precision}
        hits = sum(map(ranking.hits, labels))
        guesses = sum(map(len, ranking.guesses.values()))
        return {
            "classes": {
                label: {"objects": ranking.truths[label]} | {name: percent(rate(label)) for name, rate in rates.items()}
                for label in labels
            },
            "mean": {name: percent(mean([rate(label) for label in labels])) for name, rate in rates.items()},
            "F1": percent(2 * hits / max(guesses + ranking.truths.total(), 1)),
            "pooled_recall": percent(hits / ranking.truths.total() if ranking.truths.total() else None),
            "pooled_precision": percent(hits / guesses if guesses else None),
            "position_error_m": round(float(np.mean(self.errors)), 3) if self.errors else None,
            "duplicates": self.duplicates,
            "id_switches": self.switches,
        }
