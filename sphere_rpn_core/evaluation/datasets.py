"""Evaluates a detector on a labelled dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..classes import CLASSES, ClassTable
from ..data.dataset import Dataset
from ..data.scannet import NYU40_IDS, ScanNet
from ..detector import Detector
from ..errors import InputError
from ..results import Detections
from ..util.arrays import Array
from ..util.distributed import ProcessGroup
from ..util.files import atomic_write
from .masks import AP_THRESHOLDS, MIN_POINTS, RECALL_THRESHOLDS, Mask, MaskScores, mask_outcomes
from .outcomes import Outcome, outcome_json
from .ranking import mean, percent

# Recall at 0.5 on ScanNet v2 by class, from Table 1 of the paper.
PUBLISHED = {
    "cabinet": 37.1,
    "bed": 66.7,
    "chair": 78.3,
    "sofa": 85.6,
    "table": 59.0,
    "door": 32.8,
    "window": 46.5,
    "bookshelf": 54.5,
    "picture": 40.0,
    "counter": 25.5,
    "desk": 33.9,
    "curtain": 43.3,
    "refrigerator": 31.6,
    "shower_curtain": 67.9,
    "toilet": 98.3,
    "sink": 62.5,
    "bathtub": 83.9,
    "other_furniture": 30.7,
}


def object_masks(found: Detections) -> list[Mask]:
    return [Mask(o.label, o.score, np.flatnonzero(found.instance == i), i) for i, o in enumerate(found.objects)]


def proposal_masks(xyz: Array, found: Detections, table: ClassTable) -> list[Mask]:
    """The paper's proposals: the points of each class inside each sphere. Unlike its objects, they overlap."""
    rows = np.flatnonzero(table.is_object(found.semantic))
    x, y, z = xyz[rows].T.copy()
    semantic = found.semantic[rows]
    masks = []
    for rank, sphere in enumerate(found.objects):
        (a, b, c) = sphere.center
        inside = np.flatnonzero((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 < sphere.radius**2)
        for label in np.flatnonzero(np.bincount(semantic[inside]) > MIN_POINTS // 4):
            masks.append(Mask(table.classes[label], sphere.score, rows[inside[semantic[inside] == label]], rank))
    return masks


def evaluate_dataset(
    detector: Detector, dataset: Dataset, group: ProcessGroup, submission: Path | None = None
) -> dict[str, Any]:
    """Figures in percent. Every member of `group` takes its share of the scans, and all get the whole result."""
    if not set(dataset.object_classes) & set(detector.object_classes):
        raise InputError(f"the weights know none of the classes of {dataset.root}: {', '.join(dataset.object_classes)}")
    mine = MaskScores()
    outcomes: dict[int, list[Outcome]] = {}  # by scan
    share = range(group.rank, len(dataset), group.size)
    for index in tqdm(share, "scans", disable=None if group.rank == 0 else True, leave=False):
        sample = dataset[index]
        found = detector.detect(sample.xyz, sample.rgb, dataset.up, dataset.floor, min_score=0)
        masks = object_masks(found)
        mine.add_objects(sample, dataset, masks)
        outcomes[index] = mask_outcomes(sample, dataset, [mask for mask in masks if mask.score >= detector.min_score])
        # With the class head an object is one proposal; the paper's method makes one of each class in a sphere.
        has_class = detector.network.config.class_head
        proposals = masks if has_class else proposal_masks(sample.xyz, found, detector.network.config)
        mine.add_proposals(sample, dataset, proposals)
        mine.add_semantics(sample, dataset.classes, found.semantic, detector.classes)
        if submission:
            write_submission(submission, Path(dataset.names[index]).stem, found, masks, detector.classes)
    scores = MaskScores()
    for part in group.gather(mine):
        scores.absorb(part)
    for others in group.gather(outcomes):
        outcomes = outcomes | others
    objects = [
        {"scan": name} | outcome_json(outcome, "")
        for index, name in enumerate(dataset.names)
        for outcome in outcomes[index]
    ]
    return figures(scores, dataset) | {"min_score": detector.min_score, "objects": objects}


def figures(scores: MaskScores, dataset: Dataset) -> dict[str, Any]:
    def row(label: str) -> dict[str, float | None]:
        ap = {threshold: ranking.average_precision(label) for threshold, ranking in scores.rankings.items()}
        recalls = {f"recall{100 * threshold:.0f}": scores.recall(threshold, label) for threshold in RECALL_THRESHOLDS}
        if isinstance(dataset, ScanNet):
            recalls["paper50"] = PUBLISHED[label] / 100 if label in PUBLISHED else None
        precisions = {"AP": mean([ap[t] for t in AP_THRESHOLDS]), "AP50": ap[0.5], "AP25": ap[0.25]}
        return recalls | precisions | {"IoU": scores.iou(label)}

    rows = {label: row(label) for label in dataset.classes if label != "clutter"}
    curves = {
        str(threshold): [
            percent(mean([scores.recall(threshold, label, count) for label in dataset.object_classes]))
            for count in range(1, 101)
        ]
        for threshold in RECALL_THRESHOLDS
    }
    return {
        "scans": len(dataset),
        "classes": {
            label: {"objects": scores.rankings[0.5].truths[label]} | {k: percent(v) for k, v in values.items()}
            for label, values in rows.items()
        },
        "mean": {name: percent(mean([values[name] for values in rows.values()])) for name in next(iter(rows.values()))},
        "recall_by_proposals": curves,
    }


def write_submission(folder: Path, scan: str, found: Detections, masks: Sequence[Mask], classes: Sequence[str]) -> None:
    """The files that ScanNet's benchmark takes for one scan, under `instance` and `semantic`."""
    ids = dict(zip(CLASSES, NYU40_IDS, strict=False))
    lines = []
    for number, mask in enumerate(mask for mask in masks if mask.label in ids and len(mask.rows)):
        name = f"predicted_masks/{scan}_{number:03d}.txt"
        text = np.tile(np.frombuffer(b"0\n", np.uint8), len(found.instance))
        text[2 * mask.rows] = ord("1")
        with atomic_write(folder / "instance" / name) as partial:
            text.tofile(partial)
        lines.append(f"{name} {ids[mask.label]} {mask.score:.6f}\n")
    with atomic_write(folder / "instance" / f"{scan}.txt") as partial:
        partial.write_text("".join(lines))
    with atomic_write(folder / "semantic" / f"{scan}.txt") as partial:
        partial.write_text("".join(np.array([f"{ids.get(name, 0)}\n" for name in (*classes, "")])[found.semantic]))
