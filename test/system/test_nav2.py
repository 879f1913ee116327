"""The node with Nav2's real costmaps, planner, controller, recoveries and collision monitor, on config/nav2.yaml.

NAV2_ROOMS=20 drives that many rooms in place of two, and 7:8 the one with seed 7. Logs and a picture of each room go to
pytest's --basetemp.
"""

import os

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from course import LENGTH, WIDTH, Course
from courses import distance_to
from geometry_msgs.msg import PoseStamped
from nav2_robot import RADIUS, STEP, Nav2Robot
from PIL import Image, ImageDraw
from std_srvs.srv import Trigger

from sphere_rpn_core.messages import builders
from sphere_rpn_core.navigation.keepout import LETHAL
from sphere_rpn_ros.convert import filled

SEEDS = range(*map(int, os.environ.get("NAV2_ROOMS", "2").split(":")))
_TIME_LIMIT = 120  # seconds
_ARRIVED = 1.0  # metres from the robot's edge to the chair...
_FACING = np.radians(35)  # ...and between its heading and the chair's middle
_NEW_GOAL = 0.4  # metres that the approach must move for the robot to be sent anew


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    robot = Nav2Robot(tmp_path_factory.mktemp("nav2"))
    try:
        robot.start(Course(0))
        yield robot
    finally:
        robot.close()


def wait(robot, seconds):
    for _ in range(round(seconds / STEP)):
        robot.step()


def enter(robot, course):
    robot.enter(course)
    wait(robot, 1)
    assert robot.call(Trigger, "clear_objects").success
    wait(robot, 1)


def far_end(robot):
    position = [*(robot.origin + np.array([LENGTH - 0.6, WIDTH / 2])), 0]
    return filled(PoseStamped(), {"header": builders.header(0, "map"), "pose": builders.pose(position)})


def place_of(goal):
    return np.array([goal.pose.position.x, goal.pose.position.y])


def drive_to_the_nearest_chair(robot):
    """Towards the far end of the room, until the node knows a chair and a free place to face it from."""
    goal = far_end(robot)
    handle = robot.go_to(goal)
    result = handle.get_result_async()
    while not result.done() and len(robot.path) * STEP < _TIME_LIMIT:
        wait(robot, 1)
        chairs = robot.nearest_chairs()
        if not chairs or not chairs[0].approach_is_free or result.done():
            continue
        if np.linalg.norm(place_of(chairs[0].approach) - place_of(goal)) > _NEW_GOAL:
            goal = chairs[0].approach
            handle = robot.go_to(goal)
            result = handle.get_result_async()
    if not result.done():
        robot.cancel(handle)
        return False
    return result.result().status == GoalStatus.STATUS_SUCCEEDED


def faces_the_chair(robot):
    chair = robot.course.chair
    x, y = (np.reshape(chair, (2, 2)).mean(0) - robot.pose[:2, 3]) @ robot.pose[:2, :2]
    return distance_to(chair, robot.pose[:2, 3]) < RADIUS + _ARRIVED and abs(np.arctan2(y, x)) < _FACING


def cells_of(grid):
    return np.array(grid.data, np.int8).reshape(grid.info.height, grid.info.width)


def draw(robot, name):
    """The path over the global costmap, whose lethal cells are red, with the hazards' true outlines in blue."""
    cost, scale = cells_of(robot.latest["global_costmap/costmap"]), 3
    pixels = np.where((cost == LETHAL)[..., None], [220, 0, 0], 255 - cost[..., None].clip(0)).astype(np.uint8)
    image = Image.fromarray(pixels.repeat(scale, 0).repeat(scale, 1))
    pen = ImageDraw.Draw(image)
    for outline in robot.course.hazards.values():
        pen.rectangle(list((np.array(outline) / 0.05 + 1) * scale), outline="blue")
    pen.line(list(((np.array(robot.path) / 0.05 + 1) * scale).ravel()), "green", 3)
    pen.text((8, 6), f"{name}: {robot.course.about}", "black")
    image.save(robot.folder / f"{name}.png")


def test_it_stops_when_the_camera_goes_silent(robot):
    enter(robot, Course(0))
    goal = robot.go_to(far_end(robot))
    while robot.velocity[0] < 0.4:
        assert len(robot.path) * STEP < 20
        robot.step()
    robot.camera_is_on = False
    wait(robot, 1.2)
    stopped_at = robot.pose
    wait(robot, 15)  # through the recoveries, which clear the costmaps, spin and back up
    assert np.allclose(robot.pose, stopped_at)
    robot.cancel(goal)


def test_the_global_costmap_draws_and_clears_the_whole_keepout_which_is_sent_only_when_it_changes(robot):
    course = Course(0)
    course.start = np.array([6.2, WIDTH - 0.7, -0.3])
    enter(robot, course)
    assert drive_to_the_nearest_chair(robot)
    robot.camera_is_on = False
    wait(robot, 4)
    masks = len(robot.got["keepout"])
    kept_out = cells_of(robot.got["keepout"][-1]) == LETHAL
    wait(robot, 3)
    assert len(robot.got["keepout"]) == masks
    assert (cells_of(robot.latest["global_costmap/costmap"])[kept_out] == LETHAL).all()

    assert robot.call(Trigger, "clear_objects").success
    wait(robot, 4)
    only_kept_out = (kept_out & (cells_of(robot.latest["global_costmap/sphere_rpn_layer"]) != LETHAL))[1:-1, 1:-1]
    assert only_kept_out.sum() > 10
    assert (cells_of(robot.latest["global_costmap/costmap"])[1:-1, 1:-1][only_kept_out] < LETHAL).all()


def test_it_drives_to_the_nearest_chair_and_touches_nothing(robot):
    arrivals = 0
    touched = []
    for seed in SEEDS:
        enter(robot, Course(seed))
        arrived = drive_to_the_nearest_chair(robot) and faces_the_chair(robot)
        arrivals += arrived
        gaps = {name: gap - RADIUS for name, gap in robot.course.clearances(np.array(robot.path)).items()}
        touched += [(seed, name) for name, gap in gaps.items() if gap <= 0]
        nearest = min(gaps, key=gaps.get)
        seconds = len(robot.path) * STEP
        print(f"room {seed}: arrived {arrived} after {seconds:.0f} s, {gaps[nearest]:.2f} m from the {nearest}")
        draw(robot, f"room_{seed}")
    assert not touched
    assert arrivals >= 0.9 * len(SEEDS)
