"""The object map under glitches, drift, jumps of the localizer, and stamps out of order."""

import lounges
import numpy as np
import pytest
import scenes
from lounges import SECOND_CHAIR, SOFA, assert_unmoved, ids_near, labels, undetected
from robots import Robot

from sphere_rpn_core.geometry.rigid import planar_pose, transform_points
from sphere_rpn_core.util.time import SECOND

HEADING_ERROR = planar_pose(0.5, 2.5, np.radians(12)) @ planar_pose(-0.5, -2.5)  # about the camera


@pytest.mark.parametrize("frames", [1, 5])
@pytest.mark.parametrize("source", ["odometry", "localizer"])
def test_a_glitch_in_the_heading_changes_nothing(source, frames):
    robot = lounges.robot_in_lounge(planar_pose())
    before = robot.objects()
    pose = HEADING_ERROR @ scenes.POSE if source == "odometry" else scenes.POSE
    correction = HEADING_ERROR if source == "localizer" else planar_pose()
    for _ in range(frames):
        assert sorted(map(int, robot.see(lounges.view(), pose, correction).ids)) == sorted(before)
        assert robot.objects().keys() == before.keys()
    robot.see(lounges.view(), correction=planar_pose(), times=3)
    assert_unmoved(robot, before)


def test_a_glitch_is_noticed_from_the_walls_when_one_object_alone_is_mapped():
    robot = Robot()
    sample = undetected(lounges.view(), SECOND_CHAIR, SOFA)
    robot.see(sample, times=3)
    before = robot.objects()
    robot.see(sample, HEADING_ERROR @ scenes.POSE, times=5)
    assert len(before) == 1
    assert_unmoved(robot, before, within=0)


@pytest.mark.parametrize("error", [HEADING_ERROR, planar_pose(-0.6, 0.5)])
def test_after_odometry_has_drifted_the_objects_follow_and_are_not_doubled(error):
    robot = lounges.robot_in_lounge()
    expected = {number: (label, transform_points(error, center)) for number, (label, center) in robot.objects().items()}
    robot.see(lounges.view(), planar_pose(40) @ scenes.POSE)
    robot.see(lounges.view(), error @ scenes.POSE, times=15)
    assert_unmoved(robot, expected, within=0.15)


@pytest.mark.parametrize("seconds_unseen", [0, 25])
def test_objects_carry_over_to_the_map_frame_and_survive_a_jump(seconds_unseen):
    robot = lounges.robot_in_lounge()
    in_odom = robot.objects()
    for correction in (planar_pose(10, 5, 1.0), planar_pose(10.8, 5.9, 1.2)):
        robot.stamp += seconds_unseen * SECOND
        robot.see(lounges.view(), correction=correction, times=3)
        assert robot.pipeline.map.frame == "map"
        expected = {key: (label, transform_points(correction, center)) for key, (label, center) in in_odom.items()}
        assert_unmoved(robot, expected, within=0.1)


def test_a_jump_that_only_undoes_a_slip_of_the_wheels_moves_nothing():
    robot = lounges.robot_in_lounge(planar_pose())
    before = robot.objects()
    robot.see(lounges.view(), HEADING_ERROR @ scenes.POSE, planar_pose(), times=2)
    robot.see(lounges.view(), HEADING_ERROR @ scenes.POSE, np.linalg.inv(HEADING_ERROR), times=5)
    assert_unmoved(robot, before)


def test_objects_come_back_with_the_localizer_even_if_odometry_glitches_just_then():
    robot = lounges.robot_in_lounge(planar_pose())
    before = robot.objects()
    robot.see(lounges.view(), correction=HEADING_ERROR, times=5)
    robot.see(lounges.view(), HEADING_ERROR @ scenes.POSE, planar_pose(), times=3)
    robot.see(lounges.view(), correction=planar_pose(), times=3)
    assert_unmoved(robot, before)


def test_a_chair_that_is_removed_after_slow_drift_goes():
    robot = lounges.robot_in_lounge(planar_pose())
    away = scenes.camera_pose((2, 2.5, 1.3), np.pi, 0.3)
    wall = lounges.look(scenes.lounge(), away)
    for drift in np.linspace(0, 1.5, 16):
        robot.see(wall, planar_pose(y=drift) @ away, planar_pose(y=-drift))
    robot.see(lounges.with_first_chair(None), planar_pose(y=1.5) @ scenes.POSE, planar_pose(y=-1.5), times=3)
    assert labels(robot) == ["chair", "sofa"]
    assert ids_near(robot, 2.7, 3.3)


@pytest.mark.parametrize("seconds", [0.6, 5])
def test_one_late_cloud_empties_nothing(seconds):
    robot = lounges.robot_in_lounge()
    before = robot.objects()
    robot.stamp -= int((seconds + 0.2) * SECOND)
    assert sorted(map(int, robot.see(lounges.view()).ids)) == sorted(before)
    robot.stamp += int(seconds * SECOND)
    robot.see(lounges.view())
    assert_unmoved(robot, before)
    assert robot.pipeline.map.take_notices() == []


@pytest.mark.parametrize("correction", [None, planar_pose()])
def test_when_time_starts_again_so_does_a_map_in_odom_and_it_says_so(correction):
    robot = lounges.robot_in_lounge(correction)
    before = robot.objects()
    robot.stamp = 0
    robot.see(lounges.with_first_chair(None), correction=correction, times=6)
    assert labels(robot) == ["chair", "sofa"]
    notices = robot.pipeline.map.take_notices()
    if correction is None:
        assert (robot.objects().keys() & before.keys(), "time has jumped back" in notices[0]) == (set(), True)
    else:
        assert (robot.objects().keys() < before.keys(), notices) == (True, [])


def test_a_driver_that_leaves_its_stamps_alone_still_maps():
    robot = Robot(rate=np.inf)
    robot.see(lounges.view(), times=3)
    assert labels(robot) == ["chair", "chair", "sofa"]
