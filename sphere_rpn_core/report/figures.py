"""The report's figures, for Plotly. Every name in them is escaped, since Plotly reads markup."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from plotly import graph_objects as go

from ..classes import color_of
from ..util.arrays import Array
from .drawing import PITCH, Drawing

Color = tuple[int, int, int]
Curves = Mapping[str, tuple[Sequence[float], Sequence[float]]]

PATH_COLOR = (20, 20, 20)
_MAX_NAMES = 40  # shown at first; any other shows when its row is chosen
_PLAN_CELL = 0.04  # metres, at least
_PLAN_PIXELS = 900  # along the longer side, at most
_PLAN_OPACITY = 150  # of 255
_DIAGONAL = 2.3  # of the room, where the 3D view is 2 high
_LAYOUT = {
    "template": "none",
    "font": {"family": "system-ui, sans-serif", "size": 13},
    "showlegend": False,
    "margin": {"l": 4, "r": 4, "t": 4, "b": 4},
}
_AXIS = {"automargin": True, "zeroline": False, "gridcolor": "#e8e8e8"}


class Mark(NamedTuple):
    """Something named on the plan."""

    name: str
    position: Array
    color: Color
    symbol: str = ""  # Plotly's name of a marker


def css(color: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*color)


def data_url(image: Image.Image, kind: str) -> str:
    buffer = BytesIO()
    image.save(buffer, kind)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"


def view(drawing: Drawing) -> go.Figure:
    """In three dimensions, from above the room's open side."""
    middle = drawing.bounds.mean(0)  # taken off, since WebGL's float32 cannot hold a survey's coordinates
    xyz, rgb = drawing.cutaway()
    traces = []
    for color in np.unique(rgb, axis=0):
        marker = {"size": 1.5, "color": css(color), "symbol": "square"}  # a circle takes many times the triangles
        traces.append(_trace_3d(xyz[(rgb == color).all(1)] - middle, mode="markers", marker=marker))
    for label in dict.fromkeys(drawn.label for drawn in drawing.objects):
        edges = np.concatenate([drawn.box.edges() for drawn in drawing.objects if drawn.label == label])
        apart = np.pad(edges - middle, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)
        traces.append(_trace_3d(apart, mode="lines", line={"color": css(_darker(color_of(label))), "width": 3}))
    if len(drawing.path):
        traces.append(_trace_3d(drawing.path - middle, mode="lines", line={"color": css(PATH_COLOR), "width": 4}))

    marks = [
        Mark(drawn.name, drawn.box.center + np.array([0, 0, drawn.box.size[2] / 2]) - middle, color_of(drawn.label))
        for drawn in drawing.objects
    ]
    size = np.ptp(drawing.bounds, axis=0)
    eye = 2 * np.array([*(-np.cos(PITCH) * drawing.ahead), np.sin(PITCH)])
    scene = {
        "annotations": [name | {"z": mark.position[2]} for name, mark in zip(_names(marks), marks, strict=True)],
        "aspectmode": "manual",
        "aspectratio": _xyz(_DIAGONAL * size / np.linalg.norm(size)),
        "camera": {"eye": _xyz(eye), "projection": {"type": "orthographic"}},
        "hovermode": False,
    }
    scene |= {f"{axis}axis": {"visible": False, "range": [-side / 2, side / 2]} for axis, side in _xyz(size).items()}
    return go.Figure(traces, _LAYOUT | {"scene": scene})


def plan(drawing: Drawing, marks: Sequence[Mark] | None = None) -> go.Figure:
    """From above. It names the drawing's objects, unless `marks` are given."""
    if marks is None:
        marks = [Mark(drawn.name, drawn.box.center, color_of(drawn.label)) for drawn in drawing.objects]
    traces = []
    for drawn in drawing.objects:
        x, y, _ = drawn.box.corners()[[0, 2, 6, 4, 0]].T
        traces.append(go.Scatter(x=x, y=y, mode="lines", line={"color": css(_darker(color_of(drawn.label)))}))
    if len(drawing.path):
        x, y, _ = drawing.path.T
        traces.append(go.Scatter(x=x, y=y, mode="lines", name="path", line={"color": css(PATH_COLOR), "width": 2}))
        traces.append(go.Scatter(x=x[:1], y=y[:1], mode="markers", marker={"color": css(PATH_COLOR), "size": 9}))
    if symbols := [mark for mark in marks if mark.symbol]:
        x, y = np.array([mark.position[:2] for mark in symbols]).T
        marker = {"color": [css(mark.color) for mark in symbols], "symbol": [mark.symbol for mark in symbols]}
        traces.append(go.Scatter(x=x, y=y, mode="markers", marker=marker | {"size": 12}))

    corners = [*drawing.bounds[:, :2]] if len(drawing.xyz) or not marks else []
    corners += [mark.position[:2] + margin for mark in symbols for margin in (-0.5, 0.5)]
    low = np.min(corners or drawing.bounds[:, :2], axis=0)
    high = np.max(corners or drawing.bounds[:, :2], axis=0)
    across, ahead = drawing.axis_titles()
    layout = {
        "xaxis": _AXIS | {"title": across, "range": [low[0], high[0]], "exponentformat": "none"},
        "yaxis": _AXIS | {"title": ahead, "range": [low[1], high[1]], "exponentformat": "none", "scaleanchor": "x"},
        "images": [_from_above(drawing)],
        "annotations": _names(marks),
        "hovermode": False,
        "dragmode": "pan",
    }
    return go.Figure(traces or [go.Scatter()], _LAYOUT | layout)


def chart(curves: Curves, x_title: str, y_title: str) -> go.Figure:
    traces = [
        go.Scatter(x=list(x), y=list(y), name=escape(name, False), mode="lines+markers", marker=_dot(name))
        for name, (x, y) in curves.items()
    ]
    fixed = _AXIS | {"fixedrange": True}  # so that a finger on the chart scrolls the page
    layout = {"xaxis": fixed | {"title": x_title}, "yaxis": fixed | {"title": y_title, "rangemode": "tozero"}}
    return go.Figure(traces, _LAYOUT | layout)


def _dot(name: str) -> dict[str, Any]:
    return {"size": 3, "color": css(color_of(name))}


def _darker(color: Color) -> list[int]:
    return [int(0.7 * channel) for channel in color]


def _xyz(values: Sequence[float] | Array) -> dict[str, float]:
    return dict(zip("xyz", map(float, values), strict=True))


def _trace_3d(points: Array, **style: Any) -> go.Scatter3d:
    x, y, z = points.astype(np.float32).T
    return go.Scatter3d(x=x, y=y, z=z, hoverinfo="skip", **style)


def _names(marks: Sequence[Mark]) -> list[dict[str, Any]]:
    """One for each row of the table. The page's script moves them apart."""
    style = {"bgcolor": "white", "borderwidth": 2, "borderpad": 1, "arrowhead": 0, "arrowwidth": 1, "ax": 0, "ay": -18}
    return [
        style
        | {"x": mark.position[0], "y": mark.position[1]}
        | {"text": escape(mark.name, False), "bordercolor": css(mark.color), "visible": index < _MAX_NAMES}
        | {"captureevents": True, "font": {"color": "#111"}}
        for index, mark in enumerate(marks)
    ]


def _from_above(drawing: Drawing) -> dict[str, Any]:
    """The points as one image, in which the highest of each cell shows."""
    low, high = drawing.bounds[:, :2]
    cell = max(_PLAN_CELL, (high - low).max() / _PLAN_PIXELS, np.sqrt(2 * (high - low).prod() / (len(drawing.xyz) + 1)))
    width, height = np.ceil((high - low) / cell).astype(int)
    order = drawing.xyz[:, 2].argsort()
    columns, rows = ((drawing.xyz[order, :2] - low) / cell).astype(int).T
    pixels = np.zeros((height, width, 4), np.uint8)
    pixels[rows, columns] = np.pad(drawing.rgb[order], ((0, 0), (0, 1)), constant_values=_PLAN_OPACITY)
    return {
        "source": data_url(Image.fromarray(pixels[::-1]), "png"),
        "x": low[0],
        "y": low[1] + height * cell,
        "sizex": width * cell,
        "sizey": height * cell,
        "xref": "x",
        "yref": "y",
        "sizing": "stretch",
        "layer": "below",
    }
