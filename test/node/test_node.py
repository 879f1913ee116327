import json
import signal
from threading import Event

import layouts
import numpy as np
import pytest
import scenes
from robots import planar

pytest.importorskip("rclpy")
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from live import Live, found_in, running
from rclpy.logging import get_logger
from sphere_rpn_ros.srv import FindObjects, MapFile
from std_srvs.srv import Trigger

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS, Bag, decoded
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.cloud.formats import read_cloud
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.messages import builders
from sphere_rpn_core.sensors.frame import Frame, PosedFrame
from sphere_rpn_ros.health import Health
from sphere_rpn_ros.worker import Job, Worker


def test_a_real_kinect_frame_with_default_settings(shared, cli):
    path = shared / "tum_office.pcd"
    with running(namespace="") as live:
        detections = live.detect(live.camera("/points"), message_fields(read_cloud(path)), frame="camera")
        assert live.status()[1]["engine"] == ("numba" if live.status()[1]["device"] == "cpu" else "torch")
    listed = json.loads(cli("detect", path, "--json")[1])["objects"]
    scenes.assert_same(found_in(detections), [(o["label"], np.array(o["center"])) for o in listed], within=0.005)


@pytest.fixture(scope="module")
def live():
    with running("points:=[front, back]") as live:
        live.listen("spheres", "markers", "label_info", "objects", "keepout", "clearing", "obstacles_2")
        live.front, live.back = live.camera("front"), live.camera("back")
        yield live


def test_the_outputs_agree_with_each_other(live, detector):
    stamp = live.send(live.front, layouts.SAME["clean"]())
    detections, spheres = live.answer("detections", stamp).detections, live.answer("spheres", stamp).spheres
    assert [(s.class_id, s.center, 2 * s.radius) for s in spheres] == [
        (d.results[0].hypothesis.class_id, d.results[0].pose.pose.position, d.bbox.size.y) for d in detections
    ]
    markers = live.until(lambda: live.got["markers"])[-1].markers
    assert [marker.action for marker in markers] == [3] + [0] * 4 * len(detections)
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


def test_parameters_change_at_run_time(live):
    def labels():
        return sorted(label for label, _ in found_in(live.detect(live.front, layouts.SAME["clean"]())))

    for name, value, expected, default in [
        ("classes", ["Sofa"], ["sofa"], ""), ("max_range", 3, ["chair", "chair"], 0), ("min_score", 1, [], 0.5),
    ]:  # fmt: skip
        assert live.set(name, value).successful
        assert labels() == expected
        assert live.set(name, default).successful
    assert "nearest known one is 'chair'" in live.set("classes", "chiar").reason
    assert not any(
        live.set(*bad).successful
        for bad in [("min_score", 2), ("min_score", "high"), ("bbox", "cube"), ("engine", "torch")]
    )
    assert live.set("bbox", "box").successful
    assert all(d.bbox.size.x != d.bbox.size.z for d in live.detect(live.front, layouts.SAME["clean"]()).detections)
    assert labels() == ["chair", "chair", "sofa"]


def test_the_object_map_and_its_services(live, tmp_path):
    def drive(*more):
        for shift in (0, 0.3, 0):
            pose = planar(y=shift) @ scenes.POSE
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
    drive(("map", "odom", planar(10)))
    assert [detection.id for detection in mapped(3, "map").detections] == ids
    live.until(lambda: [grid for grid in live.got["keepout"] if grid.header.frame_id == "map" and 100 in grid.data])
    chairs = live.call(FindObjects, "find_objects", class_id="chair").objects
    assert [(found.approach_is_free, 11.5 < found.approach.pose.position.x < 12.3) for found in chairs] == [
        (True, True)
    ] * 2
    assert not live.call(FindObjects, "find_objects", class_id="unicorn").success
    assert live.call(MapFile, "save_map", path=path).success
    assert live.call(Trigger, "clear_objects").success
    mapped(0, "map")
    assert live.call(MapFile, "load_map", path=path).success
    assert [detection.id for detection in mapped(3, "map").detections] == ids


def test_the_lifecycle(live):
    assert live.call(GetState, "get_state").current_state.label == "active"
    for label in ("deactivate", "cleanup"):
        assert live.call(ChangeState, "change_state", transition=Transition(label=label)).success
    live.until(lambda: live.front.get_subscription_count() == 0)
    assert "not configured" in live.call(Trigger, "clear_objects").message
    for label in ("configure", "activate"):
        assert live.call(ChangeState, "change_state", transition=Transition(label=label)).success
    assert len(live.detect(live.camera("front"), layouts.SAME["clean"]()).detections) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_replay_agrees_with_the_node_and_signals_end_it_cleanly(cli, tmp_path, number):
    with running("use_sim_time:=true") as live, writing_bag(tmp_path / "in") as bag:
        camera, expected = live.camera(), []
        for shift in (0, 0.2, 0.4):
            links = [("odom", "eye", planar(shift) @ scenes.POSE)]
            fields = message_fields(scenes.cloud_of(scenes.look(scenes.lounge(), links[0][2])))
            expected.append(live.detect(camera, fields, frame="eye", links=links))
            bag.write("/tf", TRANSFORMS, live.stamp, builders.transforms(live.stamp, links))
            bag.write("/points", CLOUD, live.stamp + 1, fields | {"header": builders.header(live.stamp, "eye")})
        live.process.send_signal(number)
        assert (live.process.wait(10), "Traceback" in live.log()) == (0, False)
    assert cli("replay", tmp_path / "in", "--out", tmp_path / "out")[0] == 0
    replayed = [decoded(raw) for raw in Bag(tmp_path / "out").messages(["/sphere_rpn/detections"])]
    for offline, online in zip(replayed, expected, strict=True):
        scenes.assert_same(found_in(offline), found_in(online), within=0.005)
        assert [d.id for d in offline.detections] == [d.id for d in online.detections]


def test_bad_settings_end_it_with_their_cause():
    live = Live("weights:=/nowhere.safetensors")
    assert live.process.wait(120) == 2
    assert "no weights file at /nowhere.safetensors" in live.log()
    live.close()


@pytest.mark.parametrize("stage", ["detecting", "publishing"])
def test_an_exception_costs_one_frame_and_a_worker_that_cannot_recover_ends(stage):
    health, delivered, done = Health(get_logger("test")), [], Event()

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
