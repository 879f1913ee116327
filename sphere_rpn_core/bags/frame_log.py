"""Counts what became of a bag's frames, and why."""

import re
from collections import Counter

_CAUSES_NAMED = 5
_MAX_CAUSES = 1000


class FrameLog:
    def __init__(self, total: int) -> None:
        self.total = total  # the messages on the sensors' topics
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def add(self, fate: str, cause: str, frames: int = 1) -> None:
        """`fate` completes "3 frames were". Causes that differ only in their numbers count as one."""
        key = fate, re.sub(r"\d[\d.,]*", "", cause)
        if frames > 0 and (key in self._counts or len(self._counts) < _MAX_CAUSES):
            self._counts[key] += frames
            self._examples.setdefault(key, cause)

    def count(self, fate: str) -> int:
        return sum(count for (own, _), count in self._counts.items() if own == fate)

    def notes(self) -> list[str]:
        return [
            f"{count} of {self.total} frames {'was' if count == 1 else 'were'} {key[0]}: {self._examples[key]}"
            for key, count in self._counts.most_common(_CAUSES_NAMED)
        ]
