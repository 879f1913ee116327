"""The report: one HTML file that works offline. Every name in it is escaped, since Plotly reads markup too."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from plotly import graph_objects as go
from plotly.offline import get_plotlyjs

from ..classes import color_of
from ..util.files import atomic_write
from .drawing import Drawing

Curves = Mapping[str, tuple[Sequence[float], Sequence[float]]]
_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 1100px; padding: 0 1em; color: #222 }
h1 { overflow-wrap: anywhere } table { border-collapse: collapse }
td, th { padding: .25em .9em; border-bottom: 1px solid #ddd; text-align: left }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = title, [f"<h1>{escape(title)}</h1>"]

    def table(self, heading: str, rows: Sequence[Sequence[str]]) -> None:
        """The first row holds the column names."""
        tags = ["th", *["td"] * (len(rows) - 1)]
        cells = ["".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True)]
        self._parts.append(f"<h2>{escape(heading)}</h2><table><tr>{'</tr><tr>'.join(cells)}</tr></table>")

    def curves(self, heading: str, curves: Curves, x: str, y: str) -> None:
        traces = [
            go.Scatter(x=list(xs), y=list(ys), name=escape(name), mode="lines+markers", marker=_dot(color_of(name), 3))
            for name, (xs, ys) in curves.items()
        ]
        axes = {"xaxis": {"title": x}, "yaxis": {"title": y, "rangemode": "tozero"}}
        self._figure(heading, traces, height=340, showlegend=True, **axes)

    def drawing(self, drawing: Drawing) -> None:
        """The 3D view, the floor plan and the table of objects."""
        solid, flat = [], []
        for color in np.unique(drawing.rgb, axis=0):
            x, y, z = drawing.xyz[(drawing.rgb == color).all(1)].astype(np.float32).T
            dots = {"mode": "markers", "hoverinfo": "skip"}
            solid.append(go.Scatter3d(x=x, y=y, z=z, marker=_dot(color, 1.6), **dots))
            flat.append(go.Scatter(x=x[::8], y=y[::8], marker=_dot(color, 3), opacity=0.5, **dots))
        around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 16), np.linspace(0, np.pi, 10))
        ball = np.array([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)]).reshape(3, -1).T
        for drawn in drawing.objects:
            name, css = escape(f"{drawn.label} {drawn.id}".strip()), _css(color_of(drawn.label))
            x, y, z = (ball * drawn.sphere_radius + drawn.center).astype(np.float32).T
            hover = {"hovertext": name, "hoverinfo": "text"}
            solid.append(go.Mesh3d(x=x, y=y, z=z, alphahull=0, color=css, opacity=0.15, **hover))
            x, y, _ = drawn.box.corners()[[0, 2, 6, 4, 0]].T
            flat.append(go.Scatter(x=x, y=y, mode="lines", fill="toself", line={"color": css}, text=name, **hover))
        x, y, z = np.array([drawn.center for drawn in drawing.objects]).reshape(-1, 3).T
        names = {"mode": "text", "text": [escape(drawn.label) for drawn in drawing.objects], "hoverinfo": "skip"}
        solid.append(go.Scatter3d(x=x, y=y, z=z, **names))
        flat.append(go.Scatter(x=x, y=y, **names))
        self._figure("3D view", solid, height=640, scene={"aspectmode": "data"})
        self._figure("Floor plan", flat, height=560, xaxis={"title": "metres"}, yaxis={"scaleanchor": "x"})
        self.table("Objects", drawing.rows())

    def _figure(self, heading: str, traces: list[Any], **layout: Any) -> None:
        layout = {"template": "plotly_white", "showlegend": False, "margin": dict.fromkeys("lrtb", 10)} | layout
        figure = go.Figure(traces, layout).to_html(
            full_html=False, include_plotlyjs=False, config={"displaylogo": False}
        )
        self._parts.append(f"<h2>{escape(heading)}</h2>{figure}")

    def write(self, path: Path) -> None:
        head = f'<meta charset="utf-8"><title>{escape(self._title)}</title>'
        head += f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
        html = f"<!doctype html><html><head>{head}</head><body>{''.join(self._parts)}</body></html>"
        with atomic_write(path) as partial:
            partial.write_text(html, "utf-8", "replace")


def _dot(color: Any, size: float) -> dict[str, Any]:
    return {"size": size, "color": _css(color)}


def _css(color: Any) -> str:
    return "#{:02x}{:02x}{:02x}".format(*color)
