from dataclasses import replace

import numpy as np
import pytest
import scenes
from courses import CAMERA, Hall, Rover, count_near, distance_to
from scipy import ndimage

from sphere_rpn_core.cloud.gravity import GravityFrame
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.geometry.rigid import planar_pose, pose_values, transform_points
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

MOUNTS = [(0.3, 0.0), (0.6, 0.0), (1.2, 0.35)]  # height and pitch


@pytest.mark.parametrize("base", [{}, {"base": "base_link", "axle": 0.15}])
@pytest.mark.parametrize("height", [0.3, 1.2])
@pytest.mark.parametrize("error", [-2, 0, 2])
def test_a_small_box_is_an_obstacle_and_a_noisy_pitched_floor_is_not(error, height, base):
    hall, rover = Hall(10, 10), Rover(height, 0.3, error, **base)
    camera = replace(CAMERA, width=424, height=240)
    assert count_near(rover.around(hall, 1, 5, camera=camera).obstacles, 1, 5, 3) == 0
    hall.box((3.2, 5.5, 3.3, 5.6), 0.1)
    assert count_near(rover.around(hall, 1, 5, camera=camera).obstacles, 3.25, 5.55, 0.15) >= 2


@pytest.mark.parametrize("depth", [np.nan, 0, 0.04])
def test_a_covered_lens_claims_no_free_space(depth):
    rays = CAMERA.rays().astype(np.float32)
    assert Rover().around(None, sample=Sample(rays * depth, None, None, None)) is None


def test_the_robots_own_body_is_no_obstacle():
    hall = Hall()
    hall.box((1.35, 2.9, 1.5, 3.1), 0.45)
    bodies = ({}, {"robot_radius": 0.7}, {"robot_length": 1.4})
    counts = [count_near(Rover(0.6, 0.3, **body).around(hall).obstacles, 1, 3, 0.65) for body in bodies]
    assert counts[0] > 10
    assert counts[1:] == [0, 0]


def test_a_dense_image_keeps_a_thin_rod_and_a_small_message():
    hall = Hall(12, 12)
    hall.box((3, 6, 3.01, 6.01), 0.5)
    found = Rover(1.2, 0.2).around(hall, 1, 6, camera=Camera(640, 480, 70, noise=0.002))
    assert count_near(found.obstacles, 3, 6, 0.1) >= 5


@pytest.mark.parametrize("mount", MOUNTS)
@pytest.mark.parametrize("kind", ["step", "pit", "stairs", "stairwell"])
def test_a_drop_is_marked_from_its_edge_and_never_cleared(kind, mount):
    hall = Hall(5)
    edge = 1.1 + 2 * mount[0] + 0.3  # a low camera sees into a hole only from near by
    hole = {"pit": (edge, 2.6, edge + 0.8, 3.4), "stairs": (edge, 2.4, 5, 3.6)}.get(kind, (edge, 0, 5, 6))
    if kind in ("step", "pit"):
        hall.pit(hole, 0.2 if kind == "step" else 0.5)
    else:
        hall.stairs(hole)
    obstacles, clearing = Rover(*mount).around(hall)
    assert all(count_near(obstacles, edge, y, 0.05 + 0.03 * edge) for y in (2.8, 3, 3.2))
    assert distance_to(hole, obstacles[(obstacles[:, 0] < 4) & (abs(obstacles[:, 1] - 3) < 2)]).max() < 0.15
    assert clearing[np.hypot(clearing[:, 0] - 1, clearing[:, 1] - 3) < 4, 2].min() > -0.15


@pytest.mark.parametrize("mount", MOUNTS)
@pytest.mark.parametrize("slope", [1 / 12, -1 / 12])
def test_a_ramp_is_neither_a_drop_nor_an_obstacle(slope, mount):
    hall, rover = Hall(10, 10), Rover(*mount)
    hall.ramp(3.5, slope)
    for x in (1, 1.8, 2.6, 3.3):
        assert count_near(rover.around(hall, x, 5).obstacles, x, 5, 3) == 0


@pytest.mark.parametrize("mount", MOUNTS)
@pytest.mark.parametrize("where", ["speckles", "patches", "far away"])
def test_reflections_in_a_shiny_floor_are_no_drop(where, mount):
    hall, rover = Hall(5), Rover(*mount)
    hall.box((3.2, 3.4, 3.8, 4.2), 1)
    pose = planar_pose(1, 3) @ rover.mount
    sample, reflected = hall.look(pose), hall.look(pose, scene=hall.scene(mirrored=True))
    x, y, z = transform_points(pose, sample.xyz).T
    noise = np.random.default_rng(0).normal(size=(CAMERA.height, CAMERA.width))
    shiny = {
        "speckles": noise.ravel() > 0.5,
        "patches": ndimage.gaussian_filter(noise, 6).ravel() > 0.015,
        "far away": np.hypot(x - 1, y - 3) > 4 * mount[0],
    }[where] & (abs(z) < 0.05)
    sample.xyz[shiny] = reflected.xyz[shiny]
    assert (transform_points(pose, sample.xyz)[:, 2] < -0.2).sum() > 30 or where == "far away"
    obstacles = rover.around(hall, sample=sample).obstacles
    in_the_open = obstacles[(obstacles[:, 0] < 3) & (abs(obstacles[:, 1] - 3) < 2.5)]
    assert len(in_the_open) == 0


def test_a_pallet_whose_edge_is_out_of_view_is_not_taken_for_a_ramp():
    hall, rover = Hall(), Rover(0.6)
    rover.around(hall)
    hall.box(pallet := (1.6, 2, 3.2, 4), 0.14)
    obstacles = rover.around(hall).obstacles
    assert count_near(obstacles, 2.5, 3, 0.3) > 50
    assert distance_to(pallet, obstacles[np.hypot(obstacles[:, 0] - 1, obstacles[:, 1] - 3) < 2.7]).max() < 0.5


@pytest.mark.parametrize("guess", [-1.0, 0.0, 0.72])
def test_over_an_unknown_floor_all_that_is_seen_is_an_obstacle_up_to_its_full_height(guess):
    hall, rover = Hall(4), Rover(0.3)
    hall.table((2, 2.5, 3, 3.5))
    pose = camera_pose((1, 3, 0.3), 0, -0.4)
    posed = rover.pose(hall.look(pose), [])
    to_camera = np.linalg.inv(pose)
    origin = transform_points(to_camera, np.array([1, 3, guess]))
    frame = GravityFrame(pose[:3, :3], origin, floor_seen=False)
    found = rover.pipeline.navigator.surroundings(replace(posed, gravity_frame=frame))
    obstacles, clearing = (transform_points(pose, cloud) for cloud in found)
    assert 2 < obstacles[:, 2].max() < 2.4
    assert (obstacles[:, 2] < 2).sum() == (clearing[:, 2] < 2).sum()


def test_a_cloud_in_the_fixed_frame_far_from_its_origin():
    """Ranges count from the robot, and nothing is taken as seen from where odometry began."""
    hall, pipeline = Hall(), Rover().pipeline
    hall.box((3, 2, 3.5, 2.5), 0.5)
    hall.pit((2.5, 3.3, 3.7, 4.3), 0.2)
    pipeline.transforms.add("odom", "base_footprint", 0, pose_values(planar_pose(13, 3)), static=True)
    pose = camera_pose((1, 3, 1.2), 0, 0.35)
    cloud = scenes.cloud_of(hall.look(pose).moved(planar_pose(12, 0) @ pose), 1)
    posed = pipeline.poses.pose(Frame("points", 0, "odom", cloud), pipeline.settings)
    obstacles = pipeline.navigator.surroundings(posed).obstacles
    assert count_near(obstacles, 15.2, 2.2, 0.4) > 50
    assert count_near(obstacles, 15.2, 3.8, 0.4) > 20
    assert count_near(obstacles, 14, 3, 0.4) == 0
