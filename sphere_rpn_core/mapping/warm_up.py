"""Runs every compiled path of the object map once, so that no frame waits for a compiler."""

import numpy as np

from ..classes import Traits
from ..cloud.cloud import Cloud, point_columns
from ..cloud.gravity import find_gravity_frame
from ..geometry.boxes import Box
from ..results import DetectedObject, Detections
from ..sensors.frame import Frame, PosedFrame
from ..util.time import SECOND
from .object_map import ObjectMap
from .parameters import MapParameters

_POINTS = 200
_FRAMES = 7  # a second apart: enough to confirm an object, and then to find that nothing changes


def warm_up_map() -> None:
    xyz = np.random.default_rng(0).uniform(1, 1.5, (_POINTS, 3)).astype(np.float32)
    cloud = Cloud.of(point_columns(xyz, None))
    gravity_frame = find_gravity_frame(xyz, "z", floor=0)
    box = Box.around(xyz.astype(np.float64))
    detected = DetectedObject(label="box", score=1, center=box.center, radius=1, box=box, points=_POINTS)
    labels = np.zeros(_POINTS, np.int32)
    found = Detections([detected], labels, labels, gravity_frame)
    object_map = ObjectMap({"box": Traits()}, "odom", "map")
    for stamp in range(0, _FRAMES * SECOND, SECOND):
        posed = PosedFrame(
            frame=Frame("points", stamp, "sensor", cloud), gravity_frame=gravity_frame, to_odom=np.eye(4)
        )
        object_map.update(posed, xyz, found, MapParameters())
