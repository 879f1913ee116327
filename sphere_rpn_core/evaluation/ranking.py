"""Recall, precision and AP by class, from matches made by any rule."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Ranking:
    truths: Counter[str] = field(default_factory=Counter)
    # By class, each guess's score and whether it is right.
    guesses: dict[str, list[tuple[float, bool]]] = field(default_factory=lambda: defaultdict(list))

    def absorb(self, other: "Ranking") -> None:
        self.truths += other.truths
        for label, guesses in other.guesses.items():
            self.guesses[label] += guesses

    def hits(self, label: str) -> int:
        return sum(right for _, right in self.guesses.get(label, ()))

    def recall(self, label: str) -> float | None:
        return self.hits(label) / self.truths[label] if self.truths[label] else None

    def precision(self, label: str) -> float | None:
        return self.hits(label) / len(self.guesses[label]) if self.guesses.get(label) else None

    def average_precision(self, label: str) -> float | None:
        """The area under the curve by trapezoids, from a precision of 1 at no recall, as ScanNet takes it."""
        if not self.truths[label] or not self.guesses.get(label):
            return 0.0 if self.truths[label] else None
        scores, right = np.array(sorted(self.guesses[label], reverse=True)).T
        ends = np.flatnonzero(np.diff(scores, append=-np.inf))  # equal scores are one point of the curve
        hits = right.cumsum()[ends]
        recall = np.append(0, hits / self.truths[label])
        precision = np.append(1, hits / (ends + 1))
        return float(np.diff(recall) @ (precision[1:] + precision[:-1]) / 2)


def mean(values: list[float | None]) -> float | None:
    """Over those that exist."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def percent(value: float | None) -> float | None:
    return None if value is None else round(100 * value, 2)
