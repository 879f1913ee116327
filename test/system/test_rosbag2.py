import json

import numpy as np
import pytest
import scenes
import yaml
from launching import launched, started

# isort: split
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND

FRAMES = 6


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """One frame a second, which the slowest computer keeps up with."""
    folder = tmp_path_factory.mktemp("bags") / "my lounge"
    fields = message_fields(scenes.cloud_of(scenes.view()))
    with writing_bag(folder) as writer:
        mount = builders.transforms(1000 * SECOND, [("base_footprint", "camera_optical", scenes.POSE)])
        writer.write("/tf_static", "tf2_msgs/msg/TFMessage", 1000 * SECOND, mount)
        for stamp in range(1000 * SECOND, (1000 + FRAMES) * SECOND, SECOND):
            odometry = builders.transforms(stamp, [("odom", "base_footprint", np.eye(4))])
            writer.write("/tf", "tf2_msgs/msg/TFMessage", stamp, odometry)
            cloud = fields | {"header": builders.header(stamp, "camera_optical")}
            writer.write("/camera/points", "sensor_msgs/msg/PointCloud2", stamp + 1, cloud)
    return folder


def test_evaluate_launch_records_an_answer_to_every_frame(bag, tmp_path, cli):
    with launched("evaluate", f"bag:={bag}", f"out:={tmp_path / 'live'}") as launch:
        assert launch.status() == 0, launch.log()
    truth = [{"class": label, "position": list(position)} for label, position in scenes.FURNITURE]
    (tmp_path / "truth.yaml").write_text(yaml.safe_dump({"objects": truth}))
    status, out, err = cli("evaluate", tmp_path / "live", "--truth", tmp_path / "truth.yaml", "--json")
    assert status == 0, err
    scores = json.loads(out)
    assert (scores["frames"], scores["dropped_frames"]) == (FRAMES, 0)
    assert scores["F1"] > 60


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "there is no bag at"), ("empty", "rosbag2 cannot read"), ("out", "out exists")]
)
def test_evaluate_launch_fails_and_leaves_things_as_they_were(name, cause, tmp_path):
    if name != "missing":
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text("mine")
    before = set(tmp_path.rglob("*"))
    with launched("evaluate", f"bag:={tmp_path / name}", f"out:={tmp_path / 'out'}") as launch:
        assert launch.status() == 1
        assert cause in launch.log()
    assert set(tmp_path.rglob("*")) == before


def test_evaluate_launch_fails_with_a_detector_that_cannot_start(bag, tmp_path):
    with launched("evaluate", f"bag:={bag}", f"out:={tmp_path / 'out'}", "min_score:=2.0") as launch:
        assert launch.status() == 1
        assert "min_score" in launch.log()
    assert not list(tmp_path.iterdir())


def test_rosbag2_plays_what_replay_wrote(bag, tmp_path, cli):
    assert cli("replay", bag, "--out", tmp_path / "result")[0] == 0
    with started("ros2", "bag", "play", tmp_path / "result", "--loop", "--rate", 5) as player:
        heard = player.listen(Detection3DArray, "/sphere_rpn/detections")
        detections = player.until(lambda: heard)[0].detections
    assert "chair" in [detection.results[0].hypothesis.class_id for detection in detections]
