"""Whether two results for one cloud are the same, but for rounding."""

import numpy as np

from ..results import Detections

MIN_SCORE = 0.1  # results are compared down to this, so that an object that is near _SURE still finds its match
_SURE = 0.5  # an object with this score must be in both results
_MAX_SCORE_GAP = 0.2
_MAX_SHIFT = 0.25  # of an object's radius
_MIN_MASK_IOU = 0.6
_MIN_SAME_CLASS = 0.95  # of the points


def disagreement(got: Detections, expected: Detections) -> str | None:
    """The first difference that rounding cannot explain, for people to read."""
    if not np.array_equal(got.semantic < 0, expected.semantic < 0):
        return "other points count as valid"
    valid = expected.semantic >= 0
    same_class = np.mean(got.semantic[valid] == expected.semantic[valid]) if valid.any() else 1.0
    if same_class < _MIN_SAME_CLASS:
        return f"{1 - same_class:.0%} of the points have another class"
    if label := _unmatched(expected, got):
        return f"it misses or misplaces a {label}"
    if label := _unmatched(got, expected):
        return f"it invents a {label}"
    return None


def _unmatched(first: Detections, second: Detections) -> str | None:
    """The class of a sure object of `first` that `second` lacks."""
    for index, found in enumerate(first.objects):
        if found.score >= _SURE and not any(
            _match(first, index, second, other) for other in range(len(second.objects))
        ):
            return found.label
    return None


def _match(first: Detections, first_index: int, second: Detections, second_index: int) -> bool:
    one = first.objects[first_index]
    other = second.objects[second_index]
    close = np.linalg.norm(one.center - other.center) <= _MAX_SHIFT * one.radius
    if not (close and one.label == other.label and abs(one.score - other.score) <= _MAX_SCORE_GAP):
        return False
    shared = np.count_nonzero((first.instance == first_index) & (second.instance == second_index))
    return bool(shared >= _MIN_MASK_IOU * (one.points + other.points - shared))
