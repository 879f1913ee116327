"""The report of an evaluation."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from .drawing import Drawing
from .figures import Curves, Mark
from .page import Page
from .scores import MEAN_NOTE, Figures, class_rows, outcome_counts, outcome_rows, overall_rows, subject

_MAX_FAULTS = 1000  # listed for a dataset
# A color and a shape, so that neither has to tell them apart alone.
_STYLES = {
    "found": ((0, 140, 70), "circle"),
    "missed": ((215, 25, 28), "circle-open"),
    "misnamed": ((240, 140, 0), "diamond"),
    "false": ((150, 30, 180), "x"),
    "duplicate": ((30, 100, 220), "square-open"),
    "optional": ((130, 130, 130), "circle-open"),
}


def recall_curves(figures: Figures) -> Curves:
    by_threshold = figures["recall_by_proposals"].items()
    return {f"IoU {threshold}": (range(1, len(recall) + 1), recall) for threshold, recall in by_threshold}


def write_score_page(path: Path, figures: Figures, plans: Mapping[str, Drawing]) -> None:
    """`plans` has the backdrop of each bag whose positions are in a fixed frame."""
    page = Page("Evaluation")
    page.bullets(subject(figures))
    page.heading("By class")
    page.paragraph(MEAN_NOTE)
    page.table(class_rows(figures))
    page.heading("Overall")
    page.table(overall_rows(figures))
    if "recall_by_proposals" in figures:
        page.curves("Recall against the number of proposals", recall_curves(figures), "proposals", "recall (%)")
    if "dataset" in figures:
        _add_faults(page, figures["objects"])
    for bag in dict.fromkeys(figures.get("bags", ())):
        _add_objects(page, bag, [entry for entry in figures["objects"] if entry["bag"] == bag], plans.get(bag))
    page.write(path)


def _add_faults(page: Page, entries: list[Figures]) -> None:
    faults = [entry for entry in entries if entry["outcome"] != "found"][:_MAX_FAULTS]
    page.heading("Objects")
    page.paragraph(f"In all: {outcome_counts(entries)}. The first {len(faults)} faults follow; scores.json lists all.")
    scans = ["scan", *(entry["scan"] for entry in faults)]
    page.table([[scan, *row[1:]] for scan, row in zip(scans, outcome_rows(faults), strict=True)])


def _add_objects(page: Page, bag: str, entries: list[Figures], plan: Drawing | None) -> None:
    page.heading(f"The objects of {Path(bag).name or bag}")
    frames = " and ".join(sorted({entry["frame_id"] for entry in entries})) or "no frame"
    text = f"Objects: {outcome_counts(entries)}. Positions are in {frames}, in metres."
    if any("frames" in entry for entry in entries):
        text += " Each object stands with its most frequent outcome."
    page.paragraph(f"{text} In the scores, a misnamed object counts as a missed one and a false one.")
    if plan is None:
        page.paragraph("There is no plan, because no transforms lead to odom or map.")
        page.table(outcome_rows(entries))
        return
    marks = []
    for number, entry in enumerate(entries, 1):
        shown = entry["truth"] or entry["detection"]
        marks.append(Mark(f"{number} {shown['label']}", np.array(shown["position"]), *_STYLES[entry["outcome"]]))
    present = {entry["outcome"] for entry in entries}
    legend = {kind: color for kind, (color, _) in _STYLES.items() if kind in present}
    gray = np.repeat(plan.rgb.mean(1, keepdims=True), 3, axis=1).astype(np.uint8)  # so that color means an outcome
    page.marked_plan(replace(plan, rgb=gray), marks, legend, outcome_rows(entries))
