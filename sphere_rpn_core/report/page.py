"""The report: one HTML file that works offline and sends nothing anywhere. Every name in it is escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from ..classes import color_of
from ..util.files import atomic_write
from . import figures
from .drawing import Drawing, object_rows
from .figures import Color, Curves, Mark

_TEMPLATE = Path(__file__).with_name("page.html")


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def bullets(self, items: Sequence[str]) -> None:
        self._parts.append(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>")

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """The first row holds the column names."""
        self._parts.append(_table(rows))

    def curves(self, heading: str, curves: Curves, x_title: str, y_title: str) -> None:
        self.heading(heading)
        self._parts.append(_figure(figures.chart(curves, x_title, y_title), "chart"))
        self._parts.append(_legend({name: color_of(name) for name in curves}))

    def drawing(self, drawing: Drawing, coordinates: str) -> None:
        """The 3D view, the floor plan and the table of objects, whose positions are in `coordinates`."""
        caption = f"Positions are in {coordinates}, in metres."
        if not drawing.in_own_axes:
            caption += " The drawings are turned upright, and have other axes."
        self._linked(
            panels={"3D view": figures.view(drawing), "Floor plan": figures.plan(drawing)},
            legend=_colors_of(drawing),
            caption=caption,
            rows=object_rows(drawing.objects),
            colors=[color_of(drawn.label) for drawn in drawing.objects],
        )

    def marked_plan(
        self, drawing: Drawing, marks: Sequence[Mark], legend: Mapping[str, Color], rows: Sequence[Sequence[str]]
    ) -> None:
        """A plan, and a table with a heading and a row for each mark."""
        if len(drawing.path):
            legend = {**legend, **_colors_of(drawing, points=False)}
        self._linked({"Floor plan": figures.plan(drawing, marks)}, legend, "", rows, [mark.color for mark in marks])

    def pictures(self, pictures: Sequence[tuple[str, str]]) -> None:
        """From captions and data URLs."""
        cards = [
            f'<figure><img src="{url}" alt="{escape(caption)}"><figcaption>{escape(caption)}</figcaption></figure>'
            for caption, url in pictures
        ]
        self._parts.append(f'<div class="pictures">{"".join(cards)}</div>')

    def write(self, path: Path) -> None:
        template = Template(_TEMPLATE.read_text())
        html = template.substitute(title=escape(self._title), body="\n".join(self._parts), plotly=get_plotlyjs())
        with atomic_write(path) as partial:
            partial.write_text(html, "utf-8", "replace")

    def _linked(
        self,
        panels: Mapping[str, Any],
        legend: Mapping[str, Color],
        caption: str,
        rows: Sequence[Sequence[str]],
        colors: Sequence[Color],
    ) -> None:
        """Figures whose names are tied to the rows of a table."""
        shown = "".join(f"<div><h3>{name}</h3>{_figure(figure, 'room')}</div>" for name, figure in panels.items())
        listing = "<p>There are no objects.</p>"
        if colors:
            listing = f"<p>Choose a row or a name to see which belong together. {escape(caption)}</p>"
            listing += _table(rows, colors)
        self._parts.append(f'<section><div class="panels">{shown}</div>{_legend(legend)}{listing}</section>')


def _colors_of(drawing: Drawing, points: bool = True) -> dict[str, Color]:
    colors = {name: color_of(name) for name in drawing.legend()} if points else {}
    if len(drawing.path):
        colors["the robot's path, from the dot"] = figures.PATH_COLOR
    return colors


def _figure(figure: Any, kind: str) -> str:
    """Plotly's JSON has its angle brackets escaped, so no name can end the script."""
    return f'<div class="plot {kind}"></div><script type="application/json">{figure.to_json(engine="json")}</script>'


def _swatch(color: Color) -> str:
    return f'<i style="background: {figures.css(color)}"></i>'


def _legend(colors: Mapping[str, Color]) -> str:
    items = "".join(f"<li>{_swatch(color)}{escape(name)}</li>" for name, color in colors.items())
    return f'<ul class="legend">{items}</ul>'


def _table(rows: Sequence[Sequence[str]], colors: Sequence[Color] = ()) -> str:
    """With `colors`, each row gets a swatch and can be chosen."""
    heading = "".join(f"<th>{escape(cell)}</th>" for cell in rows[0])
    lines = []
    for index, row in enumerate(rows[1:]):
        cells = [escape(cell) for cell in row]
        if colors:
            cells[0] = _swatch(colors[index]) + cells[0]
        start = '<tr tabindex="0">' if colors else "<tr>"
        lines.append(f"{start}{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
    return f'<div class="table"><table><thead><tr>{heading}</tr></thead><tbody>{"".join(lines)}</tbody></table></div>'
