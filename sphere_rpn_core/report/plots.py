"""The plots of a dataset evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ..util.files import atomic_write

Lines = Mapping[str, tuple[Sequence[float], Sequence[float | None]]]


def plot(path: Path, y_label: str, panels: Mapping[str, Lines]) -> None:
    """One panel for each label of an x axis, with percentages up the side."""
    figure = Figure(figsize=(5 * len(panels), 3.6), dpi=100, layout="constrained")
    for axes, (x_label, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for name, (x, y) in lines.items():
            axes.plot(x, y, label=name)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, 102))
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    with atomic_write(path) as partial:
        figure.savefig(partial)
