"""Mapped objects made to measure."""

import numpy as np

from sphere_rpn_core.classes import default_traits
from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.mapping.snapshot import MappedObject, Snapshot


def mapped(label, x, y, size=(0.5, 0.5, 0.8), yaw=0.0, bottom=0.0, **changes):
    box = Box.upright(np.array([x, y, bottom + size[2] / 2, *size, yaw]))
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (100, 3)) * box.size @ box.rotation.T + box.center
    fields = {"id": hash((x, y)), "score": 0.9, "points": points, "floor": 0.0, "settled": True, "views": ()}
    return MappedObject(label=label, traits=default_traits(label), box=box, **fields | changes)


def snapshot(*objects, robot=(0, 0, 0), frame="odom"):
    return Snapshot(frame, list(objects), np.array(robot, float))
