"""Where to stand in front of an object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..mapping.snapshot import MappedObject
from ..util.arrays import Array
from .keepout import stands_in_the_way

_AROUND = 8.0  # metres within which other objects can be in the way
_CLEARANCE = 0.25  # metres between the robot's edge and anything else


class Approach(NamedTuple):
    position: Array  # (3,) on the floor
    yaw: float  # facing the object
    free: bool  # if not, this is only the roomiest place that is known


def approach(
    target: MappedObject, objects: Sequence[MappedObject], robot: Array | None, robot_radius: float
) -> Approach:
    """A place on one of the lines along which the object was seen, so that no wall stands between the two."""
    objects = [mapped for mapped in objects if np.abs(mapped.box.center - target.box.center).max() < _AROUND]
    center, views = target.box.center[:2], target.views
    standing = [mapped.points[:, :2] for mapped in objects if mapped is target or stands_in_the_way(mapped)]
    blocked = cKDTree(np.concatenate([target.points[:, :2], *standing, *(view.blocked for view in views)]))
    along = np.linspace(0, 1, 60)[:, None]
    places = np.concatenate([center + along * (view.sensor_origin[:2] - center) for view in views])
    room = blocked.query(places)[0]
    for mapped in objects:
        if stands_in_the_way(mapped):
            box = mapped.box
            room[box.holds(np.column_stack([places, np.full(len(places), box.center[2])]))] = 0
    free = room >= robot_radius + _CLEARANCE
    detour = 0 if robot is None else 0.2 * np.linalg.norm(places - robot[:2], axis=1)
    best = np.where(free, np.linalg.norm(places - center, axis=1) + detour, 1e6 - room).argmin()
    x, y = center - places[best]
    return Approach(np.array([*places[best], target.floor]), float(np.arctan2(y, x)), bool(room[best] > robot_radius))
