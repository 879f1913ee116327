"""A drawing as a picture: from an angle, and from above."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch

from ..classes import color_of
from ..overlay.layout import place_names
from ..util.arrays import Array
from ..util.files import atomic_write
from .drawing import PITCH, Drawing, DrawnObject

_MAX_NAMES = 60  # more would hide what they name
_NAME_PADDING = 8  # pixels
_LEGEND_COLUMNS = 11
_MARGIN = 0.2  # metres


def draw(drawing: Drawing, path: Path) -> None:
    figure = Figure(figsize=(13, 6.4), dpi=100, layout="constrained")
    figure.suptitle(drawing.title, parse_math=False)
    oblique, plan = figure.subplots(1, 2, width_ratios=(3, 2))
    x, y = drawing.ahead
    right = np.array([y, -x, 0])
    up = np.array([np.sin(PITCH) * x, np.sin(PITCH) * y, np.cos(PITCH)])
    slanted = np.array([right, up, np.cross(right, up)])
    _view(oblique, *drawing.cutaway(), drawing.objects, slanted)
    for drawn in drawing.objects:
        center = slanted[:2] @ drawn.center
        oblique.add_artist(Circle(tuple(center), drawn.sphere_radius, color=_color(drawn.label), alpha=0.1))
    oblique.set_axis_off()
    _view(plan, drawing.xyz, drawing.rgb, drawing.objects, np.eye(3))
    plan.set(**dict(zip(("xlabel", "ylabel"), drawing.axis_titles(), strict=True)))
    if names := drawing.legend():
        patches = [Patch(color=_color(name)) for name in names]
        legend = figure.legend(patches, names, loc="outside lower center", ncols=_LEGEND_COLUMNS, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.draw_without_rendering()  # the names are placed in pixels, so the layout must stand first
    figure.set_layout_engine("none")
    _name(oblique, drawing.objects[:_MAX_NAMES], slanted)
    _name(plan, drawing.objects[:_MAX_NAMES], np.eye(3))
    with atomic_write(path) as partial:
        figure.savefig(partial)


def _color(label: str) -> tuple[float, float, float]:
    red, green, blue = color_of(label)
    return red / 255, green / 255, blue / 255


def _view(axes: Axes, xyz: Array, rgb: Array, objects: list[DrawnObject], rotation: Array) -> None:
    """`rotation` has the rows right, up and towards the viewer."""
    points = xyz @ rotation.T
    order = points[:, 2].argsort()
    axes.scatter(points[order, 0], points[order, 1], s=4, c=rgb[order] / 255, linewidths=0)
    edges = [(drawn.box.edges() @ rotation.T)[..., :2] for drawn in objects]
    for drawn, lines in zip(objects, edges, strict=True):
        axes.add_collection(LineCollection(list(lines), colors=[0.7 * np.array(_color(drawn.label))], linewidths=0.9))
    shown = np.concatenate([points[:, :2], *(lines.reshape(-1, 2) for lines in edges)])
    if len(shown):
        low = shown.min(0) - _MARGIN
        high = shown.max(0) + _MARGIN
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_aspect("equal")


def _name(axes: Axes, objects: list[DrawnObject], rotation: Array) -> None:
    texts = []
    for drawn in objects:
        x, y = rotation[:2] @ (drawn.box.center + np.array([0, 0, drawn.box.size[2] / 2]))
        frame = {"facecolor": "white", "edgecolor": _color(drawn.label), "pad": 1.5}
        texts.append(axes.text(x, y, drawn.name, ha="center", va="center", fontsize=9, bbox=frame, parse_math=False))
    if not texts:
        return
    tops = np.array([text.get_position() for text in texts])
    sizes = np.array([text.get_window_extent().size for text in texts]) + _NAME_PADDING
    corner = np.array([axes.bbox.x0, axes.bbox.y1])
    flip = np.array([1, -1])  # `place_names` has y running down
    wanted = (axes.transData.transform(tops) - corner) * flip - sizes * (0, 0.6)
    places = place_names(wanted, sizes, (int(axes.bbox.width), int(axes.bbox.height))) * flip + corner
    for text, top, place in zip(texts, tops, axes.transData.inverted().transform(places), strict=True):
        text.set_position(place)
        axes.add_collection(LineCollection([[top, place]], colors="black", linewidths=0.6), autolim=False)
