"""Seeded chance, in the words that furnishing a room needs."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Rng:
    def __init__(self, seed: int | Sequence[int]) -> None:
        self.numpy = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.numpy.random()

    def chance(self, probability: float) -> bool:
        return self.numpy.random() < probability

    def count(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.numpy.integers(low, high + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.count(0, len(options) - 1)]

    def about(self, deviation: float) -> float:
        return float(self.numpy.normal(0, deviation))
