"""Two frames that let RViz show an upright room from behind the sensor, with or without the robot's transforms.

Both hang from the robot's frames and are parents of none, so they cannot contradict its tree.
"""

import numpy as np

from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from . import builders

GROUND = "sphere_rpn_ground"  # on the floor under the sensor, with x where that looks; RViz's view follows it
FIXED = "sphere_rpn_fixed"  # RViz's fixed frame: the object map's frame where there is one, and else `GROUND`

_UPRIGHT_COSINE = 0.95  # a sensor whose z is this near to vertical is a lidar, and looks along x


def ground_pose(posed: PosedFrame) -> Array:
    """(4, 4) from `GROUND` into the cloud's frame."""
    up = posed.gravity_frame.up
    looks_along = np.eye(3)[0 if abs(up[2]) > _UPRIGHT_COSINE else 2]
    left = np.cross(up, looks_along)
    left /= np.linalg.norm(left)
    sensor = posed.sensor_origin
    pose = np.eye(4)
    pose[:3, :3] = np.column_stack([np.cross(left, up), left, up])
    pose[:3, 3] = sensor - up * (up @ (sensor - posed.gravity_frame.origin))
    return pose


def view_frames(posed: PosedFrame, map_frame: str) -> builders.Message:
    """`map_frame` is the object map's, and empty while that has none."""
    frame = posed.frame
    anchor = map_frame if map_frame and posed.to_fixed is not None else GROUND
    links = [(frame.frame_id.lstrip("/"), GROUND, ground_pose(posed)), (anchor, FIXED, np.eye(4))]
    return builders.transforms(frame.stamp, links)
