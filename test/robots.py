"""Drives the pipeline as a robot would."""

import numpy as np
import scenes
from scipy.spatial.transform import Rotation

from sphere_rpn_core.geometry.rigid import yaw_rotation
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.pipeline.settings import Settings
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.util.time import SECOND


def planar(x=0, y=0, yaw=0, z=0):
    return np.block([[yaw_rotation(yaw), np.array([[x], [y], [z]])], [np.eye(4)[3]]])


def values_of(matrix):
    return (*matrix[:3, 3], *Rotation.from_matrix(matrix[:3, :3]).as_quat())


class Robot:
    def __init__(self, detector, **settings):
        self.pipeline, self.stamp = Pipeline(detector, Settings(**settings)), 100 * SECOND

    def place(self, sample, links):
        """`links` are parents, children and matrices, down to "camera"."""
        self.stamp += SECOND // 5
        for parent, child, matrix in links:
            self.pipeline.transforms.add(parent, child, self.stamp, values_of(matrix))
        return self.pipeline.poses.pose(
            Frame("points", self.stamp, "camera", scenes.cloud_of(sample, 1)), self.pipeline.settings
        )

    def see(self, sample, pose=scenes.POSE, correction=None, times=1):
        """`pose` is the camera's in odom."""
        base = planar(*pose[:2, 3], np.arctan2(pose[1, 2], pose[0, 2]))
        links = [("odom", "base_footprint", base), ("base_footprint", "camera", np.linalg.inv(base) @ pose)]
        links += [] if correction is None else [("map", "odom", correction)]
        return [self.pipeline.process([self.place(sample, links)])[0] for _ in range(times)][-1]

    def follow(self, stops):
        for stop in stops:
            self.see(stop.sample, stop.odometry @ stop.mount, stop.correction)

    def objects(self):
        return {track.id: (track.label, track.box.center) for track in self.pipeline.map.snapshot().objects}
