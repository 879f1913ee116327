"""Scores point masks against a scan's instances: the paper's recall, ScanNet's AP, and mIoU."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..classes import ClassTable
from ..data.sample import UNKNOWN_INSTANCE, UNLABELED, Sample
from ..util.arrays import Array
from .outcomes import Outcome
from .ranking import Ranking
from .truth import Annotation

AP_THRESHOLDS = tuple(round(0.5 + 0.05 * step, 2) for step in range(9))
RECALL_THRESHOLDS = (0.25, 0.5)
MIN_POINTS = 100  # smaller instances and masks do not count
_OUTCOME_IOU = 0.5
_LABELS = 256  # a label is one byte, so that it shares one number with an instance id or another label
_VOID = -2 * _LABELS  # below every key of an object, also of one whose instance is unknown


class Mask(NamedTuple):
    label: str
    score: float
    rows: Array  # of its points
    proposal: int = 0  # the rank of the sphere that it came from


class _Overlaps:
    def __init__(self, sample: Sample, table: ClassTable, masks: Sequence[Mask]) -> None:
        is_object = table.is_object(sample.label)
        key_of_point = np.where(is_object, sample.instance.astype(np.int64) * _LABELS + sample.label, _VOID)
        keys, key_index = np.unique(key_of_point, return_inverse=True)
        size = np.bincount(key_index)
        self.keys = keys
        self.key_index = key_index
        self.labels = [table.classes[key % _LABELS] if key > _VOID else "" for key in keys]
        self.void = keys == _VOID  # as in the benchmark, that includes walls and floors
        self.counts = ~self.void & (size >= MIN_POINTS) & (keys // _LABELS != UNKNOWN_INSTANCE)
        pairs = len(masks), len(keys)
        self.shared = np.reshape([np.bincount(key_index[mask.rows], minlength=len(keys)) for mask in masks], pairs)
        self.same = np.array([[mask.label == label for label in self.labels] for mask in masks], bool).reshape(pairs)
        self.iou_of_any_class = self.shared / (self.shared.sum(1, keepdims=True) + size - self.shared)
        self.iou = self.same * self.iou_of_any_class

    def ignored(self) -> Array:
        """For each mask, the share of its points that the benchmark holds against nobody."""
        unscored = self.void | (self.same & ~self.counts)
        return np.asarray((self.shared * unscored).sum(1) / self.shared.sum(1))


def mask_outcomes(sample: Sample, table: ClassTable, masks: Sequence[Mask]) -> list[Outcome]:
    """At an IoU of 0.5, by the rules of `MaskScores.add_objects`. `masks` are best first."""
    masks = [mask for mask in masks if len(mask.rows) >= MIN_POINTS]
    overlaps = _Overlaps(sample, table, masks)
    detections = [
        Annotation(mask.label, sample.xyz[mask.rows].mean(0), str(mask.proposal), mask.score) for mask in masks
    ]
    fits = (overlaps.iou_of_any_class > _OUTCOME_IOU) & overlaps.counts
    is_explained = overlaps.ignored() > _OUTCOME_IOU
    results = []
    for index in np.flatnonzero(overlaps.counts):
        position = sample.xyz[overlaps.key_index == index].mean(0)
        true = Annotation(overlaps.labels[index], position, name=f"instance {overlaps.keys[index] // _LABELS}")
        if not fits[:, index].any():
            results.append(Outcome("missed", true))
            continue
        row = fits[:, index].argmax()  # masks do not overlap, so there is only one
        is_explained[row] = True
        results.append(Outcome("found" if overlaps.same[row, index] else "misnamed", true, detections[row]))
    return results + [Outcome("false", None, detections[row]) for row in np.flatnonzero(~is_explained)]


@dataclass
class MaskScores:
    """Sums over scans."""

    rankings: dict[float, Ranking] = field(default_factory=lambda: {t: Ranking() for t in (0.25, *AP_THRESHOLDS)})
    recalled: Counter[tuple[float, str, int]] = field(default_factory=Counter)  # by threshold, class and first proposal
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)  # points by true and predicted class

    def absorb(self, other: "MaskScores") -> None:
        for threshold, ranking in self.rankings.items():
            ranking.absorb(other.rankings[threshold])
        self.recalled += other.recalled
        self.confusion += other.confusion

    def add_objects(self, sample: Sample, table: ClassTable, masks: Sequence[Mask]) -> None:
        """By the rules of ScanNet's benchmark. `masks` are best first."""
        masks = [mask for mask in masks if len(mask.rows) >= MIN_POINTS]
        overlaps = _Overlaps(sample, table, masks)
        ignored = overlaps.ignored()
        for threshold, ranking in self.rankings.items():
            fits = overlaps.iou > threshold
            used = np.zeros(len(masks), bool)
            for truth in np.flatnonzero(overlaps.counts):
                label = overlaps.labels[truth]
                fitting = np.flatnonzero(fits[:, truth] & ~used)
                ranking.truths[label] += 1
                ranking.guesses[label] += [(masks[row].score, rank == 0) for rank, row in enumerate(fitting)]
                used[fitting[:1]] = True
            for row in np.flatnonzero(~fits.any(1) & (ignored <= threshold)):
                ranking.guesses[masks[row].label].append((masks[row].score, False))

    def add_proposals(self, sample: Sample, table: ClassTable, masks: Sequence[Mask]) -> None:
        overlaps = _Overlaps(sample, table, masks)
        for threshold in RECALL_THRESHOLDS:
            for truth in np.flatnonzero(overlaps.counts & (overlaps.iou > threshold).any(0)):
                first = min(masks[row].proposal for row in np.flatnonzero(overlaps.iou[:, truth] > threshold).tolist())
                self.recalled[threshold, overlaps.labels[truth], first] += 1

    def add_semantics(
        self, sample: Sample, classes: Sequence[str], predicted: Array, predicted_classes: Sequence[str]
    ) -> None:
        known = (sample.label != UNLABELED) & (predicted >= 0)
        pairs = np.bincount(sample.label[known].astype(np.int64) * _LABELS + predicted[known])
        for pair in np.flatnonzero(pairs).tolist():
            self.confusion[classes[pair // _LABELS], predicted_classes[pair % _LABELS]] += int(pairs[pair])

    def recall(self, threshold: float, label: str, proposals: int = 100) -> float | None:
        total = self.rankings[threshold].truths[label]
        return sum(self.recalled[threshold, label, rank] for rank in range(proposals)) / total if total else None

    def iou(self, label: str) -> float | None:
        if not any(true == label for true, _ in self.confusion):
            return None
        return self.confusion[label, label] / sum(count for pair, count in self.confusion.items() if label in pair)
