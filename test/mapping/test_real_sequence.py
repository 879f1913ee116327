"""The one test of the map that runs the shipped weights. It asks for no class."""

import numpy as np
from PIL import Image
from robots import Robot

from sphere_rpn_core.cloud.depth_image import project_depth
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.geometry.rigid import pose_matrix


def test_the_real_cabinet_is_one_object_all_the_way_round(detector, shared):
    folder = shared / "tum_fr3_cabinet"
    lines = [line.split() for line in (folder / "frames.txt").read_text().splitlines() if line[0] != "#"][::2]
    poses = [pose_matrix(map(float, line[2:])) for line in lines]
    middle = np.mean([pose[:2, 3] for pose in poses], axis=0)
    robot = Robot(detector, rate=0.75)
    history = []
    for (depth, color, *_), pose in zip(lines, poses, strict=True):
        xyz = project_depth(np.array(Image.open(folder / depth)) / 5000, 535.4, 539.2, 320.1, 247.6)
        sample = Sample(xyz, np.array(Image.open(folder / color)).reshape(-1, 3), None, None)
        robot.pipeline.process([robot.pose(sample, [("odom", "camera", pose)])])
        history.append([key for key, (_, at) in robot.objects().items() if np.linalg.norm(at[:2] - middle) < 0.6])
    second_half = history[len(history) // 2 :]
    assert len(second_half[0]) == 1
    assert second_half == [second_half[0]] * len(second_half)
