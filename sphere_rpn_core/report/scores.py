"""An evaluation's figures as tables."""

from typing import Any

Rows = list[list[str]]


def score_rows(figures: dict[str, Any]) -> tuple[Rows, Rows]:
    """By class, with a heading; and the overall figures as names and values."""
    total = {"objects": sum(row["objects"] for row in figures["classes"].values())} | figures["mean"]
    lines = figures["classes"] | {"mean": total}
    by_class = [[label, *(_cell(value, ".1f") for value in row.values())] for label, row in lines.items()]
    overall = [[name, _cell(value)] for name, value in figures.items() if not isinstance(value, dict)]
    return [["class", *total], *by_class], overall


def _cell(value: Any, float_format: str = "") -> str:
    return "-" if value is None else format(value, float_format if isinstance(value, float) else "")
