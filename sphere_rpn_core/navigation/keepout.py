"""Furniture footprints as a mask for Nav2's keepout filter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..classes import known_class
from ..errors import InputError
from ..mapping.snapshot import MappedObject
from ..util.arrays import Array
from ..util.text import split_csv

LETHAL, _MARGIN_COST = 100, 60
NO_COST = -1  # unknown: the filter would turn unexplored space into free space wherever the mask held 0
_OVERHEAD = 1.25  # metres; what begins higher up is not in the way
_RESOLUTION, _MAX_SIDE = 0.05, 2000  # metres, and cells; a larger map gets larger cells
_GAP = 0.12  # metres; the points of a footprint are joined across twice this


class Keepout(NamedTuple):
    cost: Array  # (rows along y, columns along x) int8: NO_COST, or 1 to LETHAL
    origin: Array  # (2,) the corner of the first cell
    resolution: float


def margins_from(text: str, classes: Sequence[str] | None) -> dict[str, float]:
    """Metres by class from "0.15, chair: 0.25". The margin for all other classes is under ""."""
    margins = {"": 0.0}
    for position, item in enumerate(split_csv(text)):
        name, _, number = item.rpartition(":")
        try:
            meters = float(number)
        except ValueError:
            meters = np.nan
        if not 0 <= meters <= 5 or (position and not name):
            raise InputError(f"keepout_margins has {item!r}; write metres up to 5, as in '0.15, chair: 0.25'")
        margins[known_class(name, classes) if name and classes is not None else name] = meters
    return margins


def stands_in_the_way(mapped: MappedObject) -> bool:
    if mapped.traits.passable or mapped.traits.hangs_on_wall:  # a door must never close its own passage
        return False
    return bool(mapped.points[:, 2].min() < mapped.floor + _OVERHEAD)


def keepout(
    objects: Sequence[MappedObject], margins: dict[str, float], robot: Array | None, robot_radius: float
) -> Keepout:
    drawn = [mapped for mapped in objects if mapped.settled and stands_in_the_way(mapped)]
    if not drawn:
        return Keepout(np.full((1, 1), NO_COST, np.int8), np.zeros(2), _RESOLUTION)
    outlines = [mapped.points[mapped.box.holds(mapped.points, 0.01), :2] for mapped in drawn]
    everything, border = np.concatenate(outlines), max(margins.values()) + _GAP
    resolution = _RESOLUTION * np.ceil((np.ptp(everything, axis=0).max() + 2 * border) / _RESOLUTION / _MAX_SIDE)
    pad = int(border / resolution) + 2
    origin = (np.floor(everything.min(0) / resolution) - pad - 1) * resolution
    cost = np.zeros((((everything.max(0) - origin) / resolution).astype(int) + pad + 2)[::-1], np.int8)
    for mapped, outline in zip(drawn, outlines, strict=True):
        cells = ((outline - origin) / resolution).astype(int)[:, ::-1]
        low, high = cells.min(0) - pad, cells.max(0) + pad + 1
        window = cost[low[0] : high[0], low[1] : high[1]]
        margin = margins.get(mapped.label, margins[""])
        np.maximum(window, _footprint_cost(cells - low, window.shape, resolution, margin), out=window)
    if robot is not None:  # a lethal cell under the robot would trap it
        rows, columns = np.nonzero(cost == LETHAL)
        places = (np.column_stack([columns, rows]) + 0.5) * resolution + origin
        under = np.linalg.norm(places - robot[:2], axis=1) < robot_radius + 2 * resolution
        cost[rows[under], columns[under]] = _MARGIN_COST
    cost[cost == 0] = NO_COST
    return Keepout(cost, origin, float(resolution))


def _footprint_cost(cells: Array, shape: tuple[int, ...], resolution: float, margin: float) -> Array:
    marked = np.zeros(shape, bool)
    marked[tuple(cells.T)] = True
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~marked, resolution) <= _GAP)
    footprint = marked | (ndimage.distance_transform_edt(grown, resolution) > _GAP)
    fade = 1 - ndimage.distance_transform_edt(~footprint, resolution) / (margin + resolution)
    return np.where(footprint, LETHAL, _MARGIN_COST * fade.clip(0)).astype(np.int8)
