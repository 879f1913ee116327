import numpy as np
import pytest
from views import assert_floor, lounge, pose_at, room_with_block, room_with_ramp, seen

from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.gravity import FloorSource
from sphere_rpn_core.geometry.rigid import planar_pose, pose_values, transform_points
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.sensors.ground import GroundTracker
from sphere_rpn_core.sensors.parameters import SensorParameters
from sphere_rpn_core.sensors.pose_lookup import PoseLookup
from sphere_rpn_core.sensors.tf_buffer import TransformBuffer
from sphere_rpn_core.util.time import SECOND

AXLE = 0.12
TREES = {
    "none": [],
    "odom and chassis": ["odom", "chassis"],
    "odom and base_link": ["odom", "base_link"],
    "odom and base_footprint": ["odom", "base_footprint"],
    "base_link": ["base_link"],
    "odom": ["odom"],
    "other names": ["world", "chassis"],
    "chassis": ["chassis"],
}


class Sensor:
    """Under a chain of frames. The floor is at `storey` in the fixed one."""

    def __init__(self, tree, storey=0.0, frame_id="camera"):
        self.chain = [*TREES[tree], frame_id]
        self.storey = storey
        self.transforms = TransformBuffer()
        self.poses = PoseLookup(self.transforms, GroundTracker())
        self.stamp = 100 * SECOND

    def see(self, xyz, pose):
        """`pose` is what transforms say of the sensor in the room."""
        self.stamp += SECOND // 10
        in_room = {"odom": planar_pose(z=-self.storey), "world": np.eye(4), self.chain[-1]: pose}
        in_room |= {name: planar_pose(*pose[:2, 3], z=AXLE) for name in ("chassis", "base_link")}
        in_room["base_footprint"] = planar_pose(*pose[:2, 3])
        for parent, child in zip(self.chain, self.chain[1:], strict=False):
            self.transforms.add(parent, child, self.stamp, pose_values(np.linalg.inv(in_room[parent]) @ in_room[child]))
        frame = Frame("points", self.stamp, self.chain[-1], Cloud.of(point_columns(xyz, None)))
        return self.poses.pose(frame, SensorParameters())


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("top", [0.45, 0.75])
def test_a_table_does_not_become_the_floor_as_the_robot_nears_it_and_waits(tree, top):
    sensor = Sensor(tree)
    for x in [*np.linspace(0.6, 2.9, 12), *[2.9] * 20]:
        pose = pose_at(x=x, height=1.1, pitch=0.45)
        frame = sensor.see(seen(room_with_block(top), pose), pose).gravity_frame
        assert_floor(frame, pose, within=0.05)
    assert frame.floor_source is FloorSource.MEMORY


@pytest.mark.parametrize("tree", ["odom and chassis", "odom and base_link", "odom and base_footprint", "base_link"])
def test_a_robot_that_starts_at_a_table_takes_the_floor_from_its_frame(tree):
    pose = pose_at(x=2.9, height=1.1, pitch=0.45)
    frame = Sensor(tree, storey=3.2).see(seen(room_with_block(0.75), pose), pose).gravity_frame
    assert_floor(frame, pose, within=AXLE + 0.01)
    assert frame.floor_source is FloorSource.TRANSFORMS


@pytest.mark.parametrize("tree", ["odom and chassis", "odom and base_footprint", "odom"])
@pytest.mark.parametrize("storey", [0, 3.2, -0.4])
def test_the_floor_is_the_one_that_the_sensor_sees_whatever_the_mounts_error(tree, storey):
    pose = pose_at(height=0.6, pitch=0.2)
    believed = pose_at(height=0.64, pitch=0.26, roll=0.04)
    frame = Sensor(tree, storey).see(seen(lounge(), pose), believed).gravity_frame
    assert_floor(frame, pose, within=0.01, degrees=0.3)
    assert frame.floor_source is FloorSource.CLOUD


def test_the_mounts_error_is_remembered_while_no_floor_shows():
    sensor = Sensor("odom and base_link")
    for x in (0.6, 2.9):
        pose = pose_at(x=x, height=1.1, pitch=0.45)
        frame = sensor.see(seen(room_with_block(0.75), pose), pose_at(x=x, height=1.14, pitch=0.5)).gravity_frame
    assert_floor(frame, pose, within=0.02, degrees=0.5)


@pytest.mark.parametrize("tree", ["odom and chassis", "odom and base_footprint", "base_link"])
def test_the_level_under_a_step_does_not_become_the_floor(tree):
    sensor = Sensor(tree)
    step = 0.2
    for x in [*np.linspace(4.9, 3.1, 10), *[3.1] * 30]:
        pose = pose_at(x=x, height=step + 0.5, pitch=0.4, yaw=np.pi)
        on_platform = planar_pose(z=-step) @ pose
        assert_floor(sensor.see(seen(room_with_block(step), pose), on_platform).gravity_frame, on_platform, 0.04)


def test_a_ramp_is_not_taken_for_the_mounts_error():
    pose = pose_at(x=2.8, height=0.8, pitch=0.4)
    frame = Sensor("odom and base_footprint").see(seen(room_with_ramp(), pose), pose).gravity_frame
    assert_floor(frame, pose, within=0.01, degrees=0.5)


@pytest.mark.parametrize("tree", ["none", "odom"])
def test_a_camera_that_is_lifted_and_lowered_is_followed(tree):
    sensor = Sensor(tree)
    for height in [0.3] * 10 + [1.4] * 10 + list(np.linspace(1.4, 0.2, 15)):
        pose = pose_at(height=height)
        assert_floor(sensor.see(seen(lounge(), pose), pose).gravity_frame, pose)


@pytest.mark.parametrize("roll", [np.pi / 2, -np.pi / 2, np.pi])
def test_a_camera_on_its_side_or_upside_down_settles(roll):
    sensor = Sensor("none")
    for yaw in np.linspace(-0.4, 0.4, 20):
        pose = pose_at(roll=roll, yaw=yaw)
        frame = sensor.see(seen(lounge(), pose), pose).gravity_frame
    assert_floor(frame, pose)


def test_visual_odometry_that_started_tilted():
    pose = pose_at(pitch=0.45)
    frame = Sensor("odom", storey=-1.2).see(seen(lounge(), pose), pose_at(pitch=0)).gravity_frame
    assert_floor(frame, pose)


@pytest.mark.parametrize("tree", ["none", "odom and base_link"])
def test_gazebos_x_forward_cloud_under_an_optical_name(tree):
    pose = pose_at()
    optical = seen(lounge(), pose)
    to_body = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    body = transform_points(to_body, optical).astype(np.float32)
    posed = Sensor(tree, frame_id="camera_optical_frame").see(body, pose)
    if tree == "none":
        assert_floor(posed.gravity_frame, pose @ to_body.T)
    else:
        assert_floor(posed.gravity_frame, pose)
        assert np.array_equal(posed.frame.cloud.xyz, optical)
