import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from robots import planar, values_of
from scipy.spatial.transform import Rotation

from sphere_rpn_core.geometry.rigid import pose_matrix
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
    transforms.add("odom", "base", 12 * SECOND, values_of(planar(4, 0, -3.0)))
    transforms.add("odom", "base", 11 * SECOND, values_of(planar(0, 0, 3.0)))
    return transforms


def test_interpolation_turns_the_short_way():
    assert moving().lookup("odom", "base", 11 * SECOND + SECOND // 2) == pytest.approx(planar(2, 0, np.pi))


def test_nothing_is_extrapolated_or_joined_by_guess():
    with pytest.raises(OutOfTimeError, match=r"13\.000.*12\.000"):
        moving().lookup("odom", "base", 13 * SECOND)
    with pytest.raises(NotConnectedError):
        moving().lookup("map", "base", 12 * SECOND)


def test_history_restarts_when_time_jumps_back():
    transforms = moving()
    transforms.add("odom", "base", SECOND, values_of(planar(7)))
    assert transforms.lookup("odom", "base", 12 * SECOND, nearest=True) == pytest.approx(planar(7))


def test_bad_transforms_and_loops_do_no_harm():
    transforms = moving()
    transforms.add("odom", "base", 12 * SECOND + 1, (np.nan, 0, 0, 0, 0, 0, 1))
    transforms.add("odom", "base", 12 * SECOND + 2, (0, 0, 0, 0, 0, 0, 0))
    assert transforms.lookup("odom", "base", 13 * SECOND, nearest=True) == pytest.approx(planar(4, 0, -3.0))
    transforms.add("base", "odom", 12 * SECOND, values_of(planar()))
    assert not transforms.connects("odom", "map")
