import signal
from contextlib import closing
from threading import Event

import cameras
import layouts
import numpy as np
import pytest
import scenes

pytest.importorskip("rclpy")
from lifecycle_msgs.msg import Transition
from live import Live, found_in, running
from rcl_interfaces.srv import DescribeParameters, GetParameterTypes
from rclpy.logging import get_logger
from sphere_rpn_ros.srv import FindObjects, MapFile
from std_srvs.srv import Trigger

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS, Bag, decoded
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.messages import builders
from sphere_rpn_core.sensors.frame import Frame, PosedFrame
from sphere_rpn_core.util.time import nanoseconds
from sphere_rpn_ros.health import Health
from sphere_rpn_ros.worker import Job, Worker

SETTINGS = ("use_sim_time:=true", "image_model:=none")


@pytest.fixture(scope="module")
def live():
    with running("points:=[front, back]", "depth:=camera/depth/image_rect_raw", *SETTINGS) as live:
        live.listen("spheres", "markers", "label_info", "objects", "keepout", "clearing", "obstacles_2")
        live.front = live.camera("front")
        live.back = live.camera("back")
        yield live


def test_the_outputs_agree_with_each_other(live, detector):
    stamp = live.send(live.front, layouts.SAME["clean"]())
    detections, spheres = live.answer("detections", stamp).detections, live.answer("spheres", stamp).spheres
    assert [(s.class_id, s.center, 2 * s.radius) for s in spheres] == [
        (d.results[0].hypothesis.class_id, d.results[0].pose.pose.position, d.bbox.size.y) for d in detections
    ]
    assert detections

    def markers_of_the_frame():
        markers = [marker for message in live.got["markers"] for marker in message.markers]
        return [marker for marker in markers if nanoseconds(marker.header.stamp) == stamp]

    assert len(live.until(markers_of_the_frame)) == 4 * len(detections)
    assert live.got["markers"][-1].markers[0].action == 3  # which deletes the earlier ones
    assert [entry.class_name for entry in live.until(lambda: live.got["label_info"])[-1].class_map] == list(
        detector.classes
    )
    assert live.answer("clearing", stamp).width > 1000


def test_neither_sensor_starves(live):
    fields = layouts.SAME["clean"]()
    for _ in range(10):
        live.send(live.front, fields)
    stamp = live.send(live.back, fields, frame="back_optical")
    for _ in range(10):
        last = live.send(live.front, fields)
    assert (
        live.answer("detections", stamp).header.frame_id
        == live.answer("obstacles_2", stamp).header.frame_id
        == "back_optical"
    )
    live.answer("detections", last)


def test_a_named_camera_beside_clouds_and_obstacles_that_do_not_wait_for_color(live):
    live.listen("obstacles_3")
    *depth_and_infos, color = camera = live.depth_camera(cameras.realsense())
    live.until(lambda: live.got["obstacles_3"], meanwhile=lambda: live.send_images(camera))
    expected = found_in(live.detect_images(camera))
    stamp = live.send_images(depth_and_infos)
    assert live.answer("obstacles_3", stamp).width > 0
    live.publish(*color, cameras.FRAME)
    scenes.assert_same(found_in(live.answer("detections", stamp)), expected, within=0.2)


def test_parameters_change_at_run_time(live):
    def labels():
        return sorted(label for label, _ in found_in(live.detect(live.front, layouts.SAME["clean"]())))

    for name, value, expected, default in [
        ("classes", ["Sofa"], ["sofa"], ""),
        ("max_range", 3, ["chair", "chair"], 0),
        ("min_score", 1, [], 0.5),
    ]:
        assert live.set(name, value).successful
        assert labels() == expected
        assert live.set(name, default).successful
    assert "nearest known one is 'chair'" in live.set("classes", "chiar").reason
    for value in (2, "high", float("nan"), [1, 2], [b"x"], True, None):
        assert not live.set("min_score", value).successful
    for name, value in [("bbox", "cube"), ("classes", None), ("engine", "torch"), ("use_sim_time", 3), ("other", 1)]:
        assert not live.set(name, value).successful
    live.call(DescribeParameters, "describe_parameters", names=["other"])
    live.call(GetParameterTypes, "get_parameter_types", names=["other"])
    assert live.set("bbox", "box").successful
    assert all(d.bbox.size.x != d.bbox.size.z for d in live.detect(live.front, layouts.SAME["clean"]()).detections)
    assert labels() == ["chair", "chair", "sofa"]


def test_the_object_map_and_its_services(live, tmp_path):
    def drive(*more):
        for shift in (0, 0.3, 0, 0.3):
            pose = planar_pose(y=shift) @ scenes.POSE
            fields = message_fields(scenes.cloud_of(scenes.look(scenes.lounge(), pose)))
            live.detect(live.front, fields, frame="eye", links=[("odom", "eye", pose), *more])

    def mapped(count, frame):
        live.got["objects"].clear()
        return live.until(
            lambda: [m for m in live.got["objects"] if (len(m.detections), m.header.frame_id) == (count, frame)]
        )[0]

    path = str(tmp_path / "map.json")
    drive()
    ids = [detection.id for detection in mapped(3, "odom").detections]
    assert "does not outlive" in live.call(MapFile, "save_map", path=path).message
    drive(("map", "odom", planar_pose(10)))
    assert [detection.id for detection in mapped(3, "map").detections] == ids
    live.until(lambda: [grid for grid in live.got["keepout"] if grid.header.frame_id == "map" and 100 in grid.data])
    chairs = live.call(FindObjects, "find_objects", class_id="chair").objects
    assert len(chairs) == 2
    for found in chairs:
        to_chair = builders.read_vector(found.object.bbox.center.position) - builders.read_vector(
            found.approach.pose.position
        )
        assert found.approach_is_free
        assert np.linalg.norm(to_chair[:2]) < 1.2
    assert not live.call(FindObjects, "find_objects", class_id="unicorn").success
    assert live.call(MapFile, "save_map", path=path).success
    assert live.call(Trigger, "clear_objects").success
    mapped(0, "map")
    assert live.call(MapFile, "load_map", path=path).success
    assert [detection.id for detection in mapped(3, "map").detections] == ids


def test_no_transition_ends_it_and_a_manager_can_take_it_over(live):
    assert live.state() == "active"
    for number in (0, Transition.TRANSITION_CLEANUP, Transition.TRANSITION_ON_ERROR_SUCCESS, 255):
        assert not live.change_state(id=number)
    assert not live.change_state(label="fly")
    for number, state in [
        (Transition.TRANSITION_ACTIVATE, "active"),
        (Transition.TRANSITION_CONFIGURE, "inactive"),
        (Transition.TRANSITION_CONFIGURE, "inactive"),
        (Transition.TRANSITION_CLEANUP, "unconfigured"),
    ]:
        assert (live.change_state(id=number), live.state()) == (True, state)
    live.until(lambda: live.front.get_subscription_count() == 0)
    assert not live.change_state(id=Transition.TRANSITION_ACTIVATE)
    assert "not configured" in live.call(Trigger, "clear_objects").message
    assert live.change_state(label="configure")
    assert live.change_state(label="activate")
    assert live.until_answered(lambda: live.send(live.front, layouts.SAME["clean"]())).detections


def test_replay_agrees_with_the_node(live, cli, tmp_path):
    assert live.set("bbox", "sphere").successful
    live.restart()
    live.greet(live.front)
    expected = []
    with writing_bag(tmp_path / "in") as bag:
        for shift in (0, 0.2, 0.4):
            pose = planar_pose(shift) @ scenes.POSE
            links = [("odom", "eye", pose)]
            fields = message_fields(scenes.cloud_of(scenes.look(scenes.lounge(), pose)))
            expected.append(live.detect(live.front, fields, frame="eye", links=links))
            bag.write("/tf", TRANSFORMS, live.stamp, builders.transforms(live.stamp, links))
            bag.write("/points", CLOUD, live.stamp + 1, fields | {"header": builders.header(live.stamp, "eye")})
    assert cli("replay", tmp_path / "in", "--out", tmp_path / "out", "--image-model", "none")[0] == 0
    replayed = [decoded(raw) for raw in Bag(tmp_path / "out").messages(["/sphere_rpn/detections"])]
    for offline, online in zip(replayed, expected, strict=True):
        scenes.assert_same(found_in(offline), found_in(online), within=0.005)
        assert [each.id for each in offline.detections] == [each.id for each in online.detections]


def test_a_signal_ends_it_cleanly(live):
    """The last test of this node."""
    live.process.send_signal(signal.SIGINT)
    assert live.process.wait(10) == 0
    assert "Traceback" not in live.log()


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [("weights:=/nowhere.safetensors", "no weights file at /nowhere.safetensors"), ("min_score:={", "ROS arguments")],
)
def test_a_start_that_cannot_succeed_says_why_once(parameter, cause):
    with closing(Live(parameter)) as live:
        assert live.process.wait(120) == 2
        assert live.log().count(cause) == 1
        assert "Traceback" not in live.log()


@pytest.mark.parametrize("stage", ["detecting", "publishing"])
def test_an_exception_costs_one_frame_and_a_worker_that_cannot_recover_ends(stage):
    health = Health(get_logger("test"))
    delivered = []
    done = Event()

    def process(batch):
        if stage == "detecting" and any(posed.frame.sensor == "bad" for posed in batch):
            raise MemoryError
        return [posed.frame.sensor for posed in batch]

    def deliver(result, _):
        if result == "bad":
            raise MemoryError
        delivered.append(result)
        done.set()

    def submit(sensor):
        worker.submit(Job(PosedFrame(frame=Frame(sensor, 0, "", None), gravity_frame=None), 0))

    worker = Worker(process, deliver, health, 0)
    submit("bad")
    submit("good")
    worker.start()
    assert done.wait(10)
    assert (delivered, health.failed) == (["good"], 1)
    assert "MemoryError" in health.status("", {"state": ""}).message
    for _ in range(1000):
        submit("bad")
        worker.join(0.01)
    assert (worker.is_alive(), health.failed) == (False, 11)
