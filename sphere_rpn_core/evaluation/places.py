"""Scores objects by class and position."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .ranking import Ranking, mean, percent
from .truth import Annotation


def pair_up(
    truth: Sequence[Annotation], found: Sequence[Annotation], reach: float
) -> list[tuple[Annotation, Annotation | None, float, bool]]:
    """Each found thing, best first, with its true one within `reach`, their distance, and whether it came first."""
    taken, pairs = set(), []
    for guess in sorted(found, key=lambda thing: -thing.score):
        distances = (
            (float(np.sqrt(np.nansum((t.position - guess.position) ** 2))), i)
            for i, t in enumerate(truth)
            if t.label == guess.label
        )
        again, distance, index = min(((i in taken, d, i) for d, i in distances if d <= reach), default=(False, 0.0, -1))
        taken.add(index)
        pairs.append((guess, truth[index] if index >= 0 else None, distance, not again))
    return pairs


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
        self.duplicates, self.switches = self.duplicates + other.duplicates, self.switches + other.switches

    def add(self, truth: Sequence[Annotation], found: Sequence[Annotation]) -> None:
        self.ranking.truths.update(thing.label for thing in truth if not thing.optional)
        for guess, true, distance, first in pair_up(truth, found, self.reach):
            if true and first and true.optional:
                continue
            self.ranking.guesses[guess.label].append((guess.score, bool(true and first)))
            self.duplicates += bool(true and not first)
            self.errors += [distance] * bool(true and first)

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
        hits, guesses = sum(map(ranking.hits, labels)), sum(map(len, ranking.guesses.values()))
        return {
            "classes": {
                label: {"objects": ranking.truths[label]} | {name: percent(rate(label)) for name, rate in rates.items()}
                for label in labels
            },
            "mean": {name: percent(mean([rate(label) for label in labels])) for name, rate in rates.items()},
            "F1": percent(2 * hits / max(guesses + ranking.truths.total(), 1)),
            "position_error_m": round(float(np.mean(self.errors)), 3) if self.errors else None,
            "duplicates": self.duplicates,
            "id_switches": self.switches,
        }
