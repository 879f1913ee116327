import numpy as np
import pytest
import scenes
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from sphere_rpn_core.geometry.rigid import planar_pose, pose_matrix, pose_values
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.sensors.ground import GroundTracker
from sphere_rpn_core.sensors.parameters import SensorParameters
from sphere_rpn_core.sensors.pose_lookup import PoseLookup
from sphere_rpn_core.sensors.tf_buffer import NotConnectedError, OutOfTimeError, TransformBuffer
from sphere_rpn_core.util.time import SECOND


@given(st.integers(0, 10**6))
def test_any_two_frames_of_a_tree(seed):
    rng, transforms, in_root = np.random.default_rng(seed), TransformBuffer(), [np.eye(4)]
    for child in range(1, 7):
        parent, values = rng.integers(child), (*rng.normal(size=3), *Rotation.from_rotvec(rng.normal(size=3)).as_quat())
        transforms.add(f"/f{parent}", f"f{child}", 5, values, static=child % 2 == 0)
        in_root.append(in_root[parent] @ pose_matrix(values))
    target, source = rng.integers(7, size=2)
    assert transforms.lookup(f"f{target}", f"/f{source}", 5) == pytest.approx(
        np.linalg.inv(in_root[target]) @ in_root[source]
    )


def moving():
    transforms = TransformBuffer()
    transforms.add("odom", "base", 12 * SECOND, pose_values(planar_pose(4, 0, -3.0)))
    transforms.add("odom", "base", 11 * SECOND, pose_values(planar_pose(0, 0, 3.0)))
    return transforms


def test_interpolation_turns_the_short_way():
    assert moving().lookup("odom", "base", 11 * SECOND + SECOND // 2) == pytest.approx(planar_pose(2, 0, np.pi))


def test_nothing_is_extrapolated_or_joined_by_guess():
    with pytest.raises(OutOfTimeError, match=r"13\.000.*12\.000"):
        moving().lookup("odom", "base", 13 * SECOND)
    with pytest.raises(NotConnectedError):
        moving().lookup("map", "base", 12 * SECOND)


@given(st.integers(0, 10**6))
def test_interpolation_is_spherical(seed):
    rng = np.random.default_rng(seed)
    ends = Rotation.from_quat(rng.normal(size=(2, 4)))
    transforms = TransformBuffer()
    for stamp, quaternion in zip((100, 200), ends.as_quat(), strict=True):
        transforms.add("odom", "base", stamp, (0, 0, 0, *quaternion))
    assert transforms.lookup("odom", "base", 130)[:3, :3] == pytest.approx(Slerp([100, 200], ends)(130).as_matrix())


def drive(transforms, seconds, y=0, child="base"):
    """At one metre a second along x."""
    for second in seconds:
        transforms.add("odom", child, round(second * SECOND), pose_values(planar_pose(second, y)))


def place(transforms, second, **options):
    return transforms.lookup("odom", "base", round(second * SECOND), **options)[:2, 3]


def test_stamp_0_is_the_latest_time_that_the_whole_chain_has():
    transforms = TransformBuffer()
    drive(transforms, [10, 11, 12])
    drive(transforms, [10, 11.5], y=1, child="other")
    assert place(transforms, 0) == pytest.approx([12, 0])
    assert transforms.lookup("other", "base", 0) == pytest.approx(planar_pose(0, -1))


@pytest.mark.parametrize("late", [[0], [3], [97.5], [97.5, 97.6, 97.7]])
def test_late_transforms_leave_the_history_alone(late):
    transforms = TransformBuffer()
    drive(transforms, [*range(90, 101), *late])
    assert place(transforms, 99.5) == pytest.approx([99.5, 0])
    assert place(transforms, 0) == pytest.approx([100, 0])
    drive(transforms, [101])
    assert place(transforms, 92.5) == pytest.approx([92.5, 0])
    with pytest.raises(OutOfTimeError):
        place(transforms, 50)


@pytest.mark.parametrize("start", [1, 92])
def test_history_restarts_when_time_jumps_back(start):
    transforms = TransformBuffer()
    drive(transforms, range(90, 101))
    for second in start + 0.25 + np.arange(4) / 2:
        drive(transforms, [second], y=7)
        assert place(transforms, second) == pytest.approx([second, 7])
    assert place(transforms, second - 0.25) == pytest.approx([second - 0.25, 7])
    assert place(transforms, 100, nearest=True) == pytest.approx([second, 7])


def test_bad_transforms_do_no_harm():
    transforms = moving()
    transforms.add("odom", "base", 12 * SECOND + 1, (np.nan, 0, 0, 0, 0, 0, 1))
    transforms.add("odom", "base", 12 * SECOND + 2, (0, 0, 0, 0, 0, 0, 0))
    assert transforms.lookup("odom", "base", 13 * SECOND, nearest=True) == pytest.approx(planar_pose(4, 0, -3.0))


def posed(transforms, stamp, frame_id="eye"):
    transforms.add("base", frame_id, 0, pose_values(scenes.POSE), static=True)
    frame = Frame("points", stamp, frame_id, scenes.cloud_of(scenes.view()))
    return PoseLookup(transforms, GroundTracker()).pose(frame, SensorParameters())


def test_a_cloud_stamped_0_has_the_latest_pose():
    assert posed(moving(), 0).to_odom == pytest.approx(planar_pose(4, 0, -3.0) @ scenes.POSE)


def test_a_loop_is_named():
    transforms = moving()
    transforms.add("map", "odom", 12 * SECOND, pose_values(planar_pose()))
    transforms.add("base", "map", 12 * SECOND, pose_values(planar_pose()))
    assert "loop, base -> odom -> map -> base" in posed(transforms, 12 * SECOND).transform_problem


def test_whose_clock_is_wrong():
    assert "use_sim_time" in posed(moving(), 1_800_000_000 * SECOND).transform_problem
    transforms = TransformBuffer()
    drive(transforms, [1_800_000_000])
    problem = posed(transforms, 740 * SECOND, "os_lidar").transform_problem
    assert "its own clock" in problem
    assert "TIME_FROM_ROS_TIME" in problem
    assert "use_sim_time" not in problem
