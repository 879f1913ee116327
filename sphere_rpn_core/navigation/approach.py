"""Where to stand to face an object: on floor that was seen to be free, near it, and with nothing between the two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..mapping.snapshot import MappedObject
from ..util.arrays import Array
from ..util.jit import kernel
from .footprint import distance_from, rectangle_of, stands_in_the_way
from .free_space import BLOCKED, CELL, FREE, UNSEEN, FreeSpace

# Metres between the robot's edge and the object:
_BEST_GAP = 0.35  # more than Nav2's usual goal tolerance, so that no pose within that touches
_MAX_GAP = 1.0
_MIN_CLEARANCE = 0.15  # from the object and from anything else...
_GOOD_CLEARANCE = 0.3  # ...and where more of it no longer counts
_OWN_SURFACE = 0.2  # metres from its box within which a blocked cell is the object itself
_MIN_SEEN = 0.9  # of the cells under the robot
# A pose costs the metres by which it misses the best gap, and these:
_CLEARANCE_COST = 3.0  # for each metre that it lacks
_BEHIND_COST = 0.8  # right behind an object that has a front, and half of it at its side
_DETOUR_COST = 0.1  # for each metre from the robot


class Approach(NamedTuple):
    position: Array  # (3,) on the floor
    yaw: float  # facing the object
    free: bool  # if not, there is no such place, and this is where the robot stands


def approach(
    target: MappedObject, others: Sequence[MappedObject], seen: FreeSpace, robot: Array | None, robot_radius: float
) -> Approach:
    """`others` need only hold the objects within `search_radius` of the target's center."""
    center = target.box.center[:2]
    radius = search_radius(target, robot_radius)
    corner = np.floor((center - radius) / CELL).astype(np.int64)
    state = seen.window(corner, np.full(2, int(2 * radius / CELL) + 2))
    origin = (corner + 0.5) * CELL  # the middle of the first cell
    boxes = [target.box, *(other.box for other in others if other is not target and stands_in_the_way(other))]
    rectangles = np.array([rectangle_of(box) for box in boxes])
    rectangles[:, :2] -= origin
    if not _is_recorded(state, rectangles[0]):  # it is from a loaded map, or far away
        for view in target.views:
            _add_view(state, view.sensor_origin[:2] - origin, center - origin, view.blocked - origin, robot_radius)

    front = np.zeros(2) if target.front is None else target.front[:2].astype(np.float64)
    here = center if robot is None else robot[:2]
    best = _best_place(state, rectangles, front, here - origin, robot_radius)

    free = bool(np.isfinite(best[0]))
    place = best + origin if free else here
    x, y = center - place
    return Approach(np.array([*place, target.floor]), float(np.arctan2(y, x)), free)


def search_radius(target: MappedObject, robot_radius: float) -> float:
    """Metres from the target's center within which anything can matter."""
    return float(np.hypot(*target.box.size[:2])) / 2 + _MAX_GAP + 2 * robot_radius + _GOOD_CLEARANCE


@kernel
def _is_recorded(state: Array, target: Array) -> bool:
    near = 0
    for i, j in np.argwhere(state != UNSEEN):
        near += distance_from(target, i * CELL, j * CELL) < _OWN_SURFACE
    return near > 0


@kernel
def _add_view(state: Array, sensor: Array, center: Array, blocked: Array, robot_radius: float) -> None:
    """Takes the lane from where the object was seen for free, less what stood there then."""
    length = np.hypot(sensor[0] - center[0], sensor[1] - center[1])
    cos, sin = (sensor - center) / length
    lane = np.array([(sensor[0] + center[0]) / 2, (sensor[1] + center[1]) / 2, length / 2, 0.0, cos, sin])
    for i, j in np.ndindex(state.shape):
        if state[i, j] == UNSEEN and distance_from(lane, i * CELL, j * CELL) < robot_radius + CELL:
            state[i, j] = FREE
    for x, y in blocked:
        i, j = round(x / CELL), round(y / CELL)
        if 0 <= i < state.shape[0] and 0 <= j < state.shape[1]:
            state[i, j] = BLOCKED


@kernel
def _best_place(state: Array, rectangles: Array, front: Array, robot: Array, robot_radius: float) -> Array:
    """(2,) metres from the middle of the first cell, or NaN. The first of the `rectangles` is the target's."""
    target = rectangles[0]
    best = np.full(2, np.nan)
    best_cost = np.inf
    for i, j in np.argwhere(state == FREE):
        x, y = i * CELL, j * CELL
        gap = distance_from(target, x, y) - robot_radius
        if not _MIN_CLEARANCE <= gap <= _MAX_GAP:
            continue
        dx, dy = x - target[0], y - target[1]
        cost = abs(gap - _BEST_GAP) + _DETOUR_COST * np.hypot(x - robot[0], y - robot[1])
        cost += _BEHIND_COST * (1 - (front[0] * dx + front[1] * dy) / np.hypot(dx, dy)) / 2
        if cost >= best_cost:
            continue
        clearance = _clearance(state, rectangles, i, j, robot_radius)
        cost += _CLEARANCE_COST * (_GOOD_CLEARANCE - clearance)
        if clearance >= _MIN_CLEARANCE and cost < best_cost and _is_in_sight(state, target, x, y):
            best[:] = x, y
            best_cost = cost
    return best


@kernel
def _clearance(state: Array, rectangles: Array, i: int, j: int, robot_radius: float) -> float:
    """Metres from the edge of a robot on this cell to anything, up to _GOOD_CLEARANCE; 0 on unseen floor."""
    nearest = robot_radius + _GOOD_CLEARANCE
    cells = int(nearest / CELL) + 1
    under = seen = 0
    for a in range(max(0, i - cells), min(i + cells + 1, state.shape[0])):
        for b in range(max(0, j - cells), min(j + cells + 1, state.shape[1])):
            distance = CELL * np.sqrt((a - i) ** 2 + (b - j) ** 2)
            if state[a, b] == BLOCKED:
                nearest = min(nearest, distance - CELL / 2)
            if distance <= robot_radius + CELL / 2:
                under += 1
                seen += state[a, b] == FREE
    for rectangle in rectangles:
        nearest = min(nearest, distance_from(rectangle, i * CELL, j * CELL))
    return nearest - robot_radius if seen >= _MIN_SEEN * under else 0.0


@kernel
def _is_in_sight(state: Array, target: Array, x: float, y: float) -> bool:
    """Whether free floor leads from the place to the target, so that no wall or drop lies between them."""
    steps = int(2 * np.hypot(target[0] - x, target[1] - y) / CELL)
    for share in np.linspace(0, 1, steps):
        on_x, on_y = x + share * (target[0] - x), y + share * (target[1] - y)
        if distance_from(target, on_x, on_y) < _OWN_SURFACE:
            break
        if state[round(on_x / CELL), round(on_y / CELL)] == BLOCKED:
            return False
    return True
