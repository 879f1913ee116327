"""The transform buffer answers as the real tf2 does."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sphere_rpn_core.geometry.rigid import pose_matrix
from sphere_rpn_core.messages import builders
from sphere_rpn_core.sensors.tf_buffer import OutOfTimeError, TransformBuffer
from sphere_rpn_core.util.time import SECOND

tf2 = pytest.importorskip("tf2_py")
from rclpy.duration import Duration  # noqa: E402
from rclpy.time import Time  # noqa: E402
from tf2_msgs.msg import TFMessage  # noqa: E402

from sphere_rpn_ros.convert import filled  # noqa: E402

LINKS = [("map", "odom"), ("odom", "base"), ("base", "arm"), ("base", "eye")]
FRAMES = ["map", "odom", "base", "arm", "eye"]


def answer_of_tf2(buffer, target, source, stamp):
    try:
        found = buffer.lookup_transform_core(target, source, Time(nanoseconds=stamp)).transform
    except tf2.ExtrapolationException:
        return None
    turn = found.rotation
    return pose_matrix([*builders.read_vector(found.translation), turn.x, turn.y, turn.z, turn.w])


@pytest.mark.parametrize("seed", range(5))
def test_stamp_0_and_single_late_transforms(seed):
    rng = np.random.default_rng(seed)
    ours = TransformBuffer()
    theirs = tf2.BufferCore(Duration(seconds=30))

    def send(link, stamp):
        pose = pose_matrix([*rng.normal(size=3), *Rotation.from_rotvec(rng.normal(size=3)).as_quat()])
        message = filled(TFMessage(), builders.transforms(stamp, [(*link, pose)]))
        is_static = link[1] == "eye"
        ours.read(message, is_static)
        (theirs.set_transform_static if is_static else theirs.set_transform)(message.transforms[0], "test")

    answered = 0
    for now in range(1000 * SECOND, 1020 * SECOND, SECOND // 2):
        for link in LINKS:
            send(link, now + int(rng.integers(SECOND // 4)))
            if rng.random() < 0.2:
                send(link, now - int(rng.choice([2, 5, 500]) * SECOND + rng.integers(SECOND)))
        for stamp in (0, *map(int, now + rng.integers(-8 * SECOND, SECOND // 2, 4))):
            target, source = map(str, rng.choice(FRAMES, 2, replace=False))
            expected = answer_of_tf2(theirs, target, source, stamp)
            if expected is None:
                with pytest.raises(OutOfTimeError):
                    ours.lookup(target, source, stamp)
            else:
                assert ours.lookup(target, source, stamp) == pytest.approx(expected, abs=1e-6)
                answered += 1
    assert answered > 150
