"""An evaluation's figures as tables and sentences, for the terminal and the report alike."""

from collections import Counter
from typing import Any

from ..util.text import printable
from .tables import Rows, text_table

Figures = dict[str, Any]

_MEANINGS = {
    "F1": "pooled over all objects, in percent",
    "pooled_recall": "the share of all true objects that were found, in percent",
    "pooled_precision": "the share of all detections that were right, in percent",
    "position_error_m": "the mean over the found objects",
    "duplicates": "further detections of an object that was found",
    "id_switches": "times that a true object changed its id",
    "frames": "scored",
    "scans": "scored",
    "delay_ms": "the median, from a cloud to its detections",
    "delay_99_ms": "its 99th percentile",
    "dropped_frames": "clouds without detections",
}
MEAN_NOTE = "In percent. The last row is the mean by class: each class counts alike, however many objects it has."


def subject(figures: Figures) -> list[str]:
    """What was scored, and against what."""
    if "dataset" in figures:
        return [
            f"Dataset: {figures['dataset']}",
            "An object is found by the overlap (IoU) of its points with a detection's. The scores rank all proposals.",
            f"Each object's outcome is at an IoU of 0.5, and a score of at least {figures['min_score']:g}.",
        ]
    return [
        f"Bag: {', '.join(figures['bags'])}",
        f"Truth: {figures['truth']}",
        f"An object is found if a detection of its class lies within {figures['distance_m']:g} m.",
    ]


def class_rows(figures: Figures) -> Rows:
    total = {"objects": sum(row["objects"] for row in figures["classes"].values())} | figures["mean"]
    lines = figures["classes"] | {"mean": total}
    rows = [[label, *(_cell(value, ".1f") for value in row.values())] for label, row in lines.items()]
    return [["class", *total], *rows]


def overall_rows(figures: Figures) -> Rows:
    rows = [[name, _cell(figures[name]), meaning] for name, meaning in _MEANINGS.items() if name in figures]
    return [["figure", "value", "meaning"], *rows]


def outcome_rows(entries: list[Figures]) -> Rows:
    by_frame = any("frames" in entry for entry in entries)
    rows = [["no.", "outcome", "truth", "detected", "position", *(["frames"] if by_frame else [])]]
    for number, entry in enumerate(entries, 1):
        true = entry["truth"]
        detected = entry["detection"]
        row = [
            str(number),
            entry["outcome"],
            f"{true['label']} {true['name'] and '(' + true['name'] + ')'}".strip() if true else "-",
            f"{detected['label']} {detected['score']:.2f}" if detected else "-",
            ", ".join(f"{value:.2f}" for value in (true or detected)["position"]),
        ]
        if by_frame:
            row.append(", ".join(f"{count} {kind}" for kind, count in entry["frames"].items()))
        rows.append(row)
    return rows


def outcome_counts(entries: list[Figures]) -> str:
    counts = Counter(entry["outcome"] for entry in entries)
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common()) or "none"


def as_text(figures: Figures) -> str:
    overall = [f"{name}: {value}" for name, value, _ in overall_rows(figures)[1:]]
    if "objects" in figures:
        overall.append(f"objects: {outcome_counts(figures['objects'])}")
    return "\n".join([text_table(class_rows(figures)), "", *overall, "", MEAN_NOTE, *map(printable, subject(figures))])


def _cell(value: Any, float_format: str = "") -> str:
    return "-" if value is None else format(value, float_format if isinstance(value, float) else "")
