"""The real node finds its sensor with no setting."""

import cameras
import layouts
import pytest
import scenes

pytest.importorskip("rclpy")
from live import found_in
from rclpy.qos import qos_profile_sensor_data

from sphere_rpn_core.bags.reader import Bag, decoded
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import nanoseconds


def test_silence_is_explained_and_any_publisher_is_followed(default_node):
    live = default_node
    live.restart()
    fields = layouts.SAME["clean"]()
    left, right = (live.node.create_publisher(live.cloud_type, name, 1) for name in ("left", "right"))
    live.status(
        f"nothing arrives on {live.namespace}/points; PointCloud2 topics: {left.topic_name}, {right.topic_name}"
    )
    live.remove(right)
    live.until_answered(lambda: live.send(left, fields))
    assert f"listening to {live.namespace}/left" in live.log()
    live.remove(left)
    for qos in (qos_profile_sensor_data, 5, qos_profile_sensor_data):
        live.remove(live.camera(qos=qos))
    assert "incompatible" not in live.log()


def test_the_only_camera_is_taken_and_gives_what_replay_gives(default_node, cli, tmp_path):
    live = default_node
    live.restart()
    messages = cameras.realsense()
    camera = live.depth_camera(messages, qos_profile_sensor_data)
    assert f"with color from {live.namespace}/camera/color/image_raw" in live.log()
    live.until(lambda: all(publisher.get_subscription_count() for publisher, _ in camera))
    detections = live.until_answered(lambda: live.send_images(camera))
    stamp = nanoseconds(detections.header.stamp)
    assert live.answer("labeled_points", stamp).height == cameras.LENS.height
    assert live.answer("obstacles", stamp).width > 0
    live.remove(*(publisher for publisher, _ in camera))

    with writing_bag(tmp_path / "in") as bag:
        for topic, values in messages.items():
            bag.write(
                f"/{topic}", cameras.kind_of(values), stamp, values | {"header": builders.header(stamp, cameras.FRAME)}
            )
    assert cli("replay", tmp_path / "in", "--out", tmp_path / "out")[0] == 0
    (replayed,) = map(decoded, Bag(tmp_path / "out").messages(["/sphere_rpn/detections"]))
    scenes.assert_same(found_in(detections), found_in(replayed), within=0.02)
