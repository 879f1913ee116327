"""Runs every compiled path of navigation once, so that the first drop or query does not wait for the compiler."""

import numpy as np

from ..classes import Traits
from ..cloud.cloud import Cloud, point_columns
from ..cloud.gravity import GravityFrame
from ..geometry.boxes import Box
from ..mapping.snapshot import MappedObject, Snapshot, View
from ..sensors.frame import Frame, PosedFrame
from .navigator import Navigator


def warm_up_navigation() -> None:
    navigator = Navigator((), "map")
    x, y = np.mgrid[0:3:0.005, -1:1:0.005].reshape(2, -1)
    floor_with_step = np.column_stack([x, y, np.where(x < 1.5, -1, -1.3)]).astype(np.float32)
    frame = Frame("points", 0, "sensor", Cloud.of(point_columns(floor_with_step, None)))
    gravity_frame = GravityFrame(np.eye(3), np.array([0.0, 0.0, -1.0]), floor_seen=True)
    navigator.surroundings(PosedFrame(frame=frame, gravity_frame=gravity_frame, to_odom=np.eye(4)))

    box = Box.upright(np.array([10, 0, 0, 1, 1, 1, 0.0]))
    mapped = MappedObject(
        id=0,
        label="",
        traits=Traits(),
        score=1,
        box=box,
        points=box.corners(),
        floor=0,
        settled=True,
        views=(View(np.zeros(3), np.zeros((1, 2))),),
    )
    snapshot = Snapshot("odom", [mapped], np.zeros(3))
    navigator.keepout(snapshot)
    navigator.approach(mapped, snapshot)
