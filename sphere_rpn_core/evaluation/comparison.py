"""What training changed: two detectors' scores on the same few scans of a dataset."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..detector import Detector
from .masks import MaskScores

_SCANS = 24  # enough to show damage, and quick beside any run


class _Scores(NamedTuple):
    iou: dict[str, float | None]  # of the points, for the dataset's classes
    detected: Counter[str]  # objects at the default threshold


def compare(before: Detector | None, after: Detector, dataset: Dataset) -> str:
    """A table by class. `before` is None for a run from scratch."""
    indices = np.linspace(0, len(dataset) - 1, min(_SCANS, len(dataset))).astype(int).tolist()
    old = None if before is None else _score(before, dataset, indices)
    new = _score(after, dataset, indices)
    labels = list(dict.fromkeys([*dataset.object_classes, *(old.detected if old else ()), *new.detected]))
    width = max(map(len, ["all classes", *labels]))
    lines = [
        f"{dataset.root}, on {len(indices)} of the scans that were trained on:",
        f"{'class':{width}}  IoU before  IoU after  detected before  detected after",
    ]
    for label in labels:
        ious = [_percent(scores.iou.get(label) if scores else None) for scores in (old, new)]
        counts = [scores.detected[label] if scores else "-" for scores in (old, new)]
        lines.append(f"{label:{width}}  {ious[0]:>10}  {ious[1]:>9}  {counts[0]:>15}  {counts[1]:>14}")
    if before and (dropped := [label for label in before.object_classes if label not in after.classes]):
        lines.append(f"The new weights no longer know: {', '.join(dropped)}")
    return "\n".join(lines)


def _score(detector: Detector, dataset: Dataset, indices: list[int]) -> _Scores:
    scores = MaskScores()
    detected = Counter[str]()
    for index in indices:
        sample = dataset[index]
        found = detector.detect(sample.xyz, sample.rgb, dataset.up, dataset.floor)
        scores.add_semantics(sample, dataset.classes, found.semantic, detector.classes)
        detected.update(each.label for each in found.objects)
    return _Scores({label: scores.iou(label) for label in dataset.object_classes}, detected)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
