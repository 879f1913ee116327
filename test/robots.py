"""The simulated robot, standing in the lounge of `scenes` unless it is told otherwise."""

import scenes

from sphere_rpn_core.geometry.rigid import planar_pose as planar
from sphere_rpn_core.geometry.rigid import pose_values as values_of
from sphere_rpn_core.simulation.robot import SimulatedRobot

__all__ = ["Robot", "planar", "values_of"]


class Robot(SimulatedRobot):
    place = SimulatedRobot.pose

    def see(self, sample, pose=scenes.POSE, *arguments, **options):
        return super().see(sample, pose, *arguments, **options)
