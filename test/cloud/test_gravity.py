import json

import numpy as np
import pytest
import scenes
from PIL import Image
from scipy.spatial.transform import Rotation
from views import RAYS, assert_floor, lounge, pose_at, room_with_block, seen

from sphere_rpn_core.cloud.formats import read_cloud
from sphere_rpn_core.cloud.gravity import FloorSource, find_gravity_frame
from sphere_rpn_core.geometry.rigid import planar_pose, transform_points


@pytest.mark.parametrize(
    ("height", "pitch", "roll"),
    [(0.1, 0, 0), (0.1, -0.2, 0), (0.35, -0.1, 0), (0.6, 0.4, 0.45), (1.2, 0.3, -0.3), (1.5, 0.9, 0), (2.2, 0.7, 0)],
)
@pytest.mark.parametrize("noise", [0.001, 0.004])
def test_a_camera_at_any_height_and_tilt(height, pitch, roll, noise):
    pose = pose_at(height=height, pitch=pitch, roll=roll)
    frame = find_gravity_frame(seen(lounge(), pose, noise))
    assert_floor(frame, pose)
    assert frame.floor_source is FloorSource.CLOUD


@pytest.mark.parametrize("height", [0.35, 1.05])
def test_stray_points_under_the_floor_do_not_lower_it(height):
    pose = pose_at(height=height, pitch=0.1)
    xyz = seen(lounge(), pose)
    rng = np.random.default_rng(0)
    xyz[rng.choice(len(xyz), 120)] *= rng.uniform(1.3, 3, (120, 1))
    assert_floor(find_gravity_frame(xyz), pose)


def test_reflections_in_a_shiny_floor_do_not_lower_it():
    pose = pose_at(height=0.35, pitch=0)
    xyz = seen(lounge(), pose)
    in_room = transform_points(pose, xyz)
    shiny = (in_room[:, 2] < 0.02) & (xyz[:, 2] > 1.3)
    mirrored = RAYS[shiny] @ pose[:3, :3].T * [1, 1, -1]
    xyz[shiny] += RAYS[shiny] * lounge().cast(in_room[shiny] * [1, 1, 0] + [0, 0, 0.02], mirrored).distance[:, None]
    assert (transform_points(pose, xyz)[:, 2] < -0.1).mean() > 0.1
    assert_floor(find_gravity_frame(xyz), pose)


@pytest.mark.parametrize("top", [0.45, 0.6, 0.75])
def test_a_seat_bed_or_table_that_hides_most_of_the_floor_is_not_the_floor(top):
    pose = pose_at(x=1.9, pitch=0.4)
    xyz = seen(room_with_block(top), pose)
    heights = transform_points(pose, xyz)[:, 2]
    assert 0 < (heights < 0.02).sum() < (abs(heights - top) < 0.02).sum() / 2
    assert_floor(find_gravity_frame(xyz), pose)


@pytest.mark.parametrize("top", [0.45, 0.75])
def test_a_hidden_floor_is_unknown_and_guessed_under_the_furniture(top):
    pose = pose_at(x=1.6, pitch=0.1)
    xyz = seen(room_with_block(top), pose)
    assert transform_points(pose, xyz)[:, 2].min() > 0.1
    frame = find_gravity_frame(xyz)
    assert (frame.floor, frame.floor_source) == (None, FloorSource.GUESS)
    assert abs(transform_points(pose, frame.origin)[2]) < 0.3


def test_a_close_up_of_a_table_has_no_floor(shared):
    frame = find_gravity_frame(read_cloud(shared / "table_scene_mug_stereo_textured.pcd").xyz)
    assert frame.floor is None
    assert frame.up @ frame.origin < -1  # the table is 0.53 m under the camera


def test_a_lone_plane_of_a_scan_is_no_floor(shared):
    assert find_gravity_frame(read_cloud(shared / "frag_115.ply").xyz).floor is None


def test_a_wall_that_fills_the_view_is_not_the_floor():
    pose = pose_at(x=0.8, pitch=0.1, yaw=np.pi)
    frame = find_gravity_frame(seen(lounge(), pose))
    assert frame.floor is None
    assert frame.up @ pose[2, :3] > 0.99


@pytest.mark.parametrize(
    "axes",
    [np.diag([1, -1, -1]), [[0, 0, 1], [-1, 0, 0], [0, -1, 0]], [[1, 0, 0], [0, 0, 1], [0, -1, 0]], "room"],
    ids=["y up along -z", "x forward", "y forward", "room"],
)
@pytest.mark.parametrize("shift", [(0, 0, 0), (3, 3, 1.4), (5e5, 5.4e6, 300)])
def test_a_view_gives_the_same_frame_in_any_coordinates(axes, shift):
    pose = pose_at()
    xyz = seen(lounge(), pose)
    moved = np.eye(4)
    moved[:3, :3] = planar_pose(yaw=2)[:3, :3] @ pose[:3, :3] if isinstance(axes, str) else axes
    moved[:3, 3] = shift
    frame = find_gravity_frame(transform_points(moved, xyz))
    assert frame.sensor_origin == pytest.approx(shift, abs=0.01)
    aligned = transform_points(frame.matrix, transform_points(moved, xyz))
    errors = np.abs(aligned - transform_points(find_gravity_frame(xyz).matrix, xyz)).max(0)
    # Axes that are turned by any angle cut other cells, which moves the walls' direction by up to a degree.
    assert (errors < [0.08, 0.08, 0.01] if isinstance(axes, str) else errors < 0.01).all()


@pytest.mark.parametrize("shift", [(0, 0, 0), (-9, 4, 3.2)])
def test_a_view_that_has_lost_its_order_in_a_maps_frame(shift):
    pose = pose_at()
    xyz = np.random.default_rng(0).permutation(transform_points(pose, seen(lounge(), pose))) + shift
    assert_floor(find_gravity_frame(xyz), planar_pose(z=-shift[2]))


def test_a_scan_has_no_sensor():
    frame = find_gravity_frame(scenes.scan().xyz)
    assert frame.sensor_origin is None
    assert_floor(frame, np.eye(4))


@pytest.mark.parametrize("roll", [0, 180])
def test_a_lidar_of_16_rings_either_way_up(roll):
    pose = planar_pose(1.5, 2.4, z=0.4)
    pose[:3, :3] = Rotation.from_euler("x", roll, degrees=True).as_matrix()
    pitch, yaw = np.meshgrid(np.radians(np.linspace(-15, 15, 16)), np.linspace(0, 2 * np.pi, 900))
    rays = np.dstack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)]).reshape(-1, 3)
    ranges = lounge().cast(pose[:3, 3], rays @ pose[:3, :3].T).distance
    ranges += np.random.default_rng(0).normal(0, 0.01, len(ranges))
    assert_floor(find_gravity_frame(rays * ranges[:, None]), pose)


def test_up_and_floor_are_taken_as_given():
    xyz = seen(lounge(), pose_at(pitch=0.03))
    assert find_gravity_frame(xyz, "-y").up.tolist() == [0, -1, 0]
    frame = find_gravity_frame(xyz, "-y", -2.0)
    assert (frame.floor, frame.floor_source) == (pytest.approx(-2), FloorSource.GIVEN)


def test_a_point_1000_km_away_changes_nothing():
    pose = pose_at()
    xyz = seen(lounge(), pose)
    xyz[5000] = 1e6
    assert_floor(find_gravity_frame(xyz), pose)


@pytest.mark.parametrize(
    "xyz",
    [np.ones((1, 3)), np.ones((9000, 3)), np.arange(3000.0).reshape(-1, 3) / 1000, RAYS],
    ids=["one point", "one place", "a line", "an exact wall"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_clouds_give_a_frame_and_no_floor(xyz):
    frame = find_gravity_frame(xyz)
    assert frame.floor is None
    assert frame.rotation @ frame.rotation.T == pytest.approx(np.eye(3))
    assert np.isfinite(frame.origin).all()


@pytest.mark.parametrize(
    ("name", "height"), [("avd_2", 1.02), ("avd_32", 1.02), ("putkk_1", 0.33), ("putkk_5", 0.33), ("ucl_d455_0", 1.12)]
)
def test_raw_depth_from_robots(shared, name, height):
    folder = shared.parent / "robot_frames"
    fx, fy, cx, cy = json.loads((folder / "cameras.json").read_text())[name]
    depth = np.array(Image.open(folder / f"depth/{name}.png")) / 1000
    v, u = np.indices(depth.shape)
    xyz = np.dstack([(u - cx) * depth / fx, (v - cy) * depth / fy, depth]).reshape(-1, 3)
    assert find_gravity_frame(xyz).floor == pytest.approx(-height, abs=0.05)
