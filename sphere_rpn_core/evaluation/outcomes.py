"""What became of each object in an evaluation: found, missed, misnamed, false, duplicate or optional."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .places import pair_up
from .truth import Annotation

OUTCOMES = ("missed", "misnamed", "false", "duplicate", "found", "optional")  # faults first


class Outcome(NamedTuple):
    kind: str
    true: Annotation | None = None
    detected: Annotation | None = None
    distance: float | None = None  # metres between the two


def outcomes(truth: Sequence[Annotation], found: Sequence[Annotation], reach: float) -> list[Outcome]:
    """A misnamed object is a missed one with a false detection within reach. In the scores it counts as both."""
    results = []
    false = []
    for detected, true, distance, is_first in pair_up(truth, found, reach):
        if true is None:
            false.append(detected)
        elif not is_first:
            results.append(Outcome("duplicate", None, detected, distance))
        else:
            results.append(Outcome("optional" if true.optional else "found", true, detected, distance))
    missed = _unmatched(truth, results)
    needed = [true for true in missed if not true.optional]
    for detected, true, distance, is_first in pair_up(needed, false, reach, any_class=True):
        if true is not None and is_first:
            results.append(Outcome("misnamed", true, detected, distance))
        else:
            results.append(Outcome("false", None, detected))
    return results + [Outcome("optional" if true.optional else "missed", true) for true in _unmatched(missed, results)]


def _unmatched(truth: Sequence[Annotation], results: Sequence[Outcome]) -> list[Annotation]:
    matched = {id(outcome.true) for outcome in results}
    return [true for true in truth if id(true) not in matched]


@dataclass
class _History:
    frames: Counter[str] = field(default_factory=Counter)  # by outcome
    latest: dict[str, tuple[Outcome, str]] = field(default_factory=dict)  # by outcome, with its frame id


class OutcomeLog:
    """One entry for each true object and each detection without one, however many frames show it."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._histories: dict[tuple[Any, ...], _History] = {}

    def add(self, truth: Sequence[Annotation], found: Sequence[Annotation], frame_id: str) -> None:
        for outcome in outcomes(truth, found, self._reach):
            subject = outcome.true or outcome.detected
            assert subject is not None
            identity = subject.id or tuple(np.floor(np.nan_to_num(subject.position) / self._reach))
            history = self._histories.setdefault((outcome.true is None, subject.label, identity), _History())
            history.frames[outcome.kind] += 1
            history.latest[outcome.kind] = outcome, frame_id

    def as_json(self, by_frame: bool) -> list[dict[str, Any]]:
        """Each with its most frequent outcome and, if `by_frame`, the number of frames that had each."""
        entries = []
        for history in self._histories.values():
            kind = min(history.frames.keys() - {"optional"} or {"optional"}, key=_by_frequency(history.frames))
            entry = outcome_json(*history.latest[kind])
            entries.append(entry | {"frames": dict(history.frames)} if by_frame else entry)
        return sorted(entries, key=lambda entry: OUTCOMES.index(entry["outcome"]))


def _by_frequency(frames: Counter[str]) -> Callable[[str], tuple[int, int]]:
    return lambda kind: (-frames[kind], OUTCOMES.index(kind))


def outcome_json(outcome: Outcome, frame_id: str) -> dict[str, Any]:
    true = outcome.true
    detected = outcome.detected
    return {
        "outcome": outcome.kind,
        "frame_id": frame_id,
        "truth": true and {"label": true.label, "name": true.name, "position": _position(true)},
        "detection": detected
        and {
            "label": detected.label,
            "id": detected.id,
            "score": round(detected.score, 4),
            "position": _position(detected),
        },
        "distance_m": None if outcome.distance is None else round(outcome.distance, 3),
    }


def _position(annotation: Annotation) -> list[float]:
    """Without z where the truth gives none."""
    return [round(float(value), 3) for value in annotation.position if np.isfinite(value)]
