"""A drawing as a picture: from an angle, and from above."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ..classes import color_of
from ..util.arrays import Array
from ..util.files import atomic_write
from .drawing import Drawing


def draw(drawing: Drawing, path: Path) -> None:
    figure = Figure(figsize=(13, 6.2), dpi=100, layout="constrained")
    figure.suptitle(drawing.title, parse_math=False)
    oblique, plan = figure.subplots(1, 2, width_ratios=(3, 2))
    yaw, pitch = -1.0, 0.8
    right, ahead = np.array([np.sin(-yaw), np.cos(yaw), 0]), np.array([-np.cos(yaw), np.sin(-yaw), 0])
    up = np.sin(pitch) * ahead + [0, 0, np.cos(pitch)]
    _view(oblique, drawing, np.array([right, up, np.cross(right, up)]), spheres=True)
    oblique.set_axis_off()
    _view(plan, drawing, np.eye(3), spheres=False)
    plan.set(xlabel="metres")
    with atomic_write(path) as partial:
        figure.savefig(partial)


def _view(axes: Axes, drawing: Drawing, rotation: Array, spheres: bool) -> None:
    """`rotation` has the rows right, up and towards the viewer."""
    points = drawing.xyz @ rotation.T
    order = points[:, 2].argsort()
    background = np.isin(drawing.rgb @ [1 << 16, 1 << 8, 1], [np.dot(color_of("wall"), [1 << 16, 1 << 8, 1])])
    colors = np.column_stack([drawing.rgb / 255, np.where(background, 0.25, 1)])
    axes.scatter(points[order, 0], points[order, 1], s=3, c=colors[order], linewidths=0)
    if len(points):
        low, high = np.percentile(points[:, :2], [0.2, 99.8], axis=0) + np.array([[-0.3], [0.3]])
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    for drawn in drawing.objects:
        color, (x, y, _) = np.divide(color_of(drawn.label), 255), rotation @ drawn.center
        axes.add_collection(
            LineCollection(list((drawn.box.edges() @ rotation.T)[..., :2]), colors=[color * 0.7], linewidths=0.9),
            False,
        )
        if spheres:
            axes.add_artist(Circle((x, y), drawn.sphere_radius, color=color, alpha=0.12))
        if len(drawing.objects) <= 60:
            label = {"facecolor": "white", "edgecolor": color, "alpha": 0.85, "pad": 1.5}
            axes.text(
                x, y, drawn.label, ha="center", va="center", fontsize=8, bbox=label, parse_math=False, clip_on=True
            )
    axes.set_aspect("equal")
