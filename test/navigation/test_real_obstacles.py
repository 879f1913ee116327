"""Raw frames from robots' cameras, with shiny floors and strays and without transforms. None shows a drop."""

import json

import numpy as np
from PIL import Image

from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.depth_image import back_project
from sphere_rpn_core.cloud.lens import Lens
from sphere_rpn_core.navigation.obstacles import find_obstacles
from sphere_rpn_core.pipeline.settings import Settings
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.sensors.ground import GroundTracker
from sphere_rpn_core.sensors.pose_lookup import PoseLookup
from sphere_rpn_core.sensors.tf_buffer import TransformBuffer


def test_every_frame_has_obstacles_and_none_has_a_drop(shared):
    folder = shared.parent / "robot_frames"
    counts = {}
    for name, (fx, fy, cx, cy) in json.loads((folder / "cameras.json").read_text()).items():
        depth = np.array(Image.open(folder / f"depth/{name}.png"), np.float32) / 1000
        height, width = depth.shape
        xyz = back_project(depth, Lens(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy))
        frame = Frame("points", 0, "camera_optical", Cloud.of(point_columns(xyz.reshape(-1, 3), None), height))
        found = find_obstacles(PoseLookup(TransformBuffer(), GroundTracker()).pose(frame, Settings()), Settings())
        counts[name] = len(found.standing), len(found.drops)
    assert {name: both for name, both in counts.items() if both[0] < 200 or both[1]} == {}
