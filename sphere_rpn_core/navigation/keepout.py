"""Furniture footprints as a mask for Nav2's keepout filter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..classes import known_class
from ..errors import InputError
from ..mapping.snapshot import MappedObject
from ..util.arrays import Array
from ..util.jit import kernel
from ..util.text import split_csv
from .footprint import distance_from, half_extent, rectangle_of, stands_in_the_way

LETHAL = 100
INSCRIBED = 99  # where the robot's center would make it touch a footprint
NO_COST = -1  # unknown: the filter would turn unexplored space into free space wherever the mask held 0
_MARGIN_COSTS = (90, 40)  # at the inner and the outer edge of a margin
_MAX_MARGIN = 5.0  # metres
_UNSEEN_DEPTH = 0.6  # metres; no part of a box farther from a seen surface is drawn, such as the corner of an L
_REDRAW_AFTER = 0.05  # metres that a box's corner must move; Nav2 logs a warning for each new mask
_TRAPPED = 0.05  # metres between the robot's edge and a lethal cell, at which Nav2 can no longer plan...
_WAY_OUT = 0.15  # ...and that are then made passable
# Without a static map:
_RESOLUTION = 0.05  # metres
_MAX_SIDE = 2000  # cells; a larger mask gets larger cells
_EXTENT_STEP = 10.0  # metres by which the mask grows, and that it reaches beyond any object


class Extent(NamedTuple):
    origin: tuple[float, float]  # the corner of the first cell
    resolution: float
    shape: tuple[int, int]  # rows along y, columns along x


class Keepout(NamedTuple):
    cost: Array  # (rows along y, columns along x) int8: NO_COST, or 1 to LETHAL
    origin: Array  # (2,) the corner of the first cell
    resolution: float


class _Footprint(NamedTuple):
    mapped: MappedObject  # as it was drawn
    corner: tuple[int, int]  # of `cost` in the mask: row and column
    cost: Array


def margins_from(text: str, classes: Sequence[str] | None) -> dict[str, float]:
    """Metres by class from "0.15, chair: 0.25". The margin for all other classes is under ""."""
    margins = {"": 0.0}
    for position, item in enumerate(split_csv(text)):
        name, _, number = item.rpartition(":")
        try:
            meters = float(number)
        except ValueError:
            meters = np.nan
        if not 0 <= meters <= _MAX_MARGIN or (position and not name):
            raise InputError(f"keepout_margins has {item!r}; write metres up to 5, as in '0.15, chair: 0.25'")
        margins[known_class(name, classes) if name and classes is not None else name] = meters
    return margins


class KeepoutMask:
    """Draws only the objects that have changed, and gives the same `Keepout` for as long as none has."""

    def __init__(self, margins: dict[str, float], robot_radius: float) -> None:
        self._margins = margins
        self._robot_radius = robot_radius
        self._objects: Sequence[MappedObject] | None = None
        self._footprints: dict[int, _Footprint] = {}  # by id
        self._bounds = np.array([[np.inf] * 2, [-np.inf] * 2])  # they never shrink, or Nav2 would keep old cells
        self._extent: Extent | None = None
        self._drawn: Keepout | None = None
        self._given: Keepout | None = None  # with a way out for the robot

    def update(self, objects: Sequence[MappedObject], robot: Array | None, static_map: Extent | None) -> Keepout:
        if objects is not self._objects or (static_map or self._extent) != self._extent:
            self._objects = objects
            drawn = [mapped for mapped in objects if mapped.settled and stands_in_the_way(mapped)]
            self._redraw(drawn, static_map or self._own_extent(drawn, robot))
        assert self._drawn is not None
        assert self._given is not None
        if robot is None or not _lethal_cells(self._drawn, robot, self._robot_radius + _TRAPPED)[0].size:
            self._given = self._drawn
        elif _lethal_cells(self._given, robot, self._robot_radius + _TRAPPED)[0].size:
            self._given = self._drawn._replace(cost=self._drawn.cost.copy())
            self._given.cost[_lethal_cells(self._drawn, robot, self._robot_radius + _WAY_OUT)] = INSCRIBED
        return self._given

    def _own_extent(self, drawn: Sequence[MappedObject], robot: Array | None) -> Extent:
        places = np.array([mapped.box.center[:2] for mapped in drawn] or [np.zeros(2) if robot is None else robot[:2]])
        if drawn or self._extent is None:
            self._bounds[0] = np.minimum(self._bounds[0], np.floor(places.min(0) / _EXTENT_STEP - 0.5) * _EXTENT_STEP)
            self._bounds[1] = np.maximum(self._bounds[1], np.ceil(places.max(0) / _EXTENT_STEP + 0.5) * _EXTENT_STEP)
        (x, y) = self._bounds[0]
        size = self._bounds[1] - self._bounds[0]
        resolution = _RESOLUTION * float(np.ceil(size.max() / _RESOLUTION / _MAX_SIDE))
        columns, rows = np.ceil(size / resolution).astype(int)
        return Extent((float(x), float(y)), resolution, (int(rows), int(columns)))

    def _redraw(self, drawn: Sequence[MappedObject], extent: Extent) -> None:
        known = self._footprints if extent == self._extent else {}
        changed = extent != self._extent or len(drawn) != len(known)
        self._extent = extent
        self._footprints = {}
        for mapped in drawn:
            footprint = known.get(mapped.id)
            if footprint is None or _has_changed(footprint.mapped, mapped):
                footprint = self._footprint(mapped, extent)
                changed = True
            self._footprints[mapped.id] = footprint
        if changed:
            cost = np.full(extent.shape, NO_COST, np.int8)
            for _, corner, own in self._footprints.values():
                _overlay(cost, own, *corner)
            self._drawn = self._given = Keepout(cost, np.array(extent.origin), extent.resolution)

    def _footprint(self, mapped: MappedObject, extent: Extent) -> _Footprint:
        rectangle = rectangle_of(mapped.box)
        rectangle[:2] -= extent.origin
        points = mapped.points[:, :2] - extent.origin
        margin = self._margins.get(mapped.label, self._margins[""])
        row, column, cost = _draw(rectangle, points, extent.resolution, self._robot_radius, margin)
        return _Footprint(mapped, (row, column), cost)


def _has_changed(old: MappedObject, new: MappedObject) -> bool:
    if old is new:
        return False
    old_corners, new_corners = (mapped.box.corners()[::2, :2] for mapped in (old, new))
    moved = np.linalg.norm(old_corners[:, None] - new_corners, axis=2).min(0).max()
    has_grown = len(new.points) > 1.5 * len(old.points)
    return bool(moved > _REDRAW_AFTER) or has_grown or old.label != new.label


def _lethal_cells(mask: Keepout, center: Array, radius: float) -> tuple[Array, Array]:
    """Rows and columns."""
    x, y = (center[:2] - mask.origin) / mask.resolution - 0.5
    reach = radius / mask.resolution
    top, left = max(0, int(y - reach)), max(0, int(x - reach))
    window = mask.cost[top : max(0, int(y + reach) + 1), left : max(0, int(x + reach) + 1)]
    rows, columns = np.nonzero(window == LETHAL)
    inside = np.hypot(columns + left - x, rows + top - y) < reach
    return rows[inside] + top, columns[inside] + left


@kernel
def _overlay(cost: Array, own: Array, top: int, left: int) -> None:
    for row in range(max(0, top), min(top + own.shape[0], cost.shape[0])):
        for column in range(max(0, left), min(left + own.shape[1], cost.shape[1])):
            cost[row, column] = max(cost[row, column], own[row - top, column - left])


@kernel
def _draw(
    rectangle: Array, points: Array, resolution: float, robot_radius: float, margin: float
) -> tuple[int, int, Array]:
    """One object's costs, and the row and the column of their corner. Places count from the mask's origin."""
    half_x, half_y = half_extent(rectangle)
    border = robot_radius + margin + resolution
    left = int(np.floor((rectangle[0] - half_x - border) / resolution))
    top = int(np.floor((rectangle[1] - half_y - border) / resolution))
    shape = int(2 * (half_y + border) / resolution) + 2, int(2 * (half_x + border) / resolution) + 2

    surface = np.full(shape, np.inf, np.float32)
    for x, y in points:
        row, column = int(y / resolution - top), int(x / resolution - left)
        if 0 <= row < shape[0] and 0 <= column < shape[1]:
            surface[row, column] = 0
    _spread(surface, resolution)

    cost = np.full(shape, NO_COST, np.int8)
    inner, outer = _MARGIN_COSTS
    for row, column in np.ndindex(shape):
        from_box = distance_from(rectangle, (left + column + 0.5) * resolution, (top + row + 0.5) * resolution)
        distance = max(from_box, surface[row, column] - _UNSEEN_DEPTH)
        if distance <= resolution / 2:
            cost[row, column] = LETHAL
        elif distance <= robot_radius:
            cost[row, column] = INSCRIBED
        elif distance < robot_radius + margin:
            cost[row, column] = inner + (outer - inner) * (distance - robot_radius) / margin
    return top, left, cost


@kernel
def _spread(distance: Array, step: float) -> None:
    """A chamfer distance transform, in place. SciPy's costs too much a call for thousands of small grids."""
    for grid in (distance[::1, ::1], distance[::-1, ::-1]):
        for row, column in np.ndindex(grid.shape):
            for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
                if row >= down and 0 <= column - across < grid.shape[1]:
                    length = step * np.sqrt(2) if down and across else step
                    grid[row, column] = min(grid[row, column], grid[row - down, column - across] + length)
