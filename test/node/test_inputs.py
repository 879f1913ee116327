"""Inputs that break other point cloud software, against the real node."""

import json

import layouts
import numpy as np
import pytest
import scenes

pytest.importorskip("rclpy")
from live import PERIOD, found_in

from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.formats import read_cloud
from sphere_rpn_core.cloud.pointcloud2 import from_message, message_fields
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.geometry.rigid import planar_pose, transform_points
from sphere_rpn_core.util.time import SECOND, nanoseconds


@pytest.fixture(scope="module")
def live(default_node):
    return default_node


@pytest.fixture(scope="module")
def camera(live):
    live.restart()
    camera = live.camera()
    yield camera
    live.remove(camera)


@pytest.fixture(scope="module")
def clean(detector):
    return scenes.places(detector.detect(scenes.view().xyz, scenes.view().rgb).objects)


def fields_of(sample, matrix=None):
    xyz = sample.xyz if matrix is None else transform_points(matrix, sample.xyz)
    return message_fields(scenes.cloud_of(Sample(xyz, sample.rgb, None, None), 1))


@pytest.mark.parametrize("name", layouts.SAME)
def test_layouts(live, camera, clean, name):
    detections = live.detect(camera, layouts.SAME[name]())
    scenes.assert_same(found_in(detections), clean, within=0.01)
    labeled = live.answer("labeled_points", nanoseconds(detections.header.stamp))
    assert (labeled.header, labeled.height, labeled.width) == (detections.header, 180, 240)
    assert np.array_equal(from_message(labeled).records["label"].ravel() == 65535, np.isnan(scenes.view().xyz[:, 0]))


def test_no_color(live, camera, clean):
    scenes.assert_same(found_in(live.detect(camera, layouts.laid_out(layouts.XYZ, 12))), clean, within=0.2)


def test_a_blind_sensor(live, camera):
    for xyz in (np.empty((0, 3)), np.ones((1, 3)), np.full((900, 3), np.nan)):
        detections = live.detect(camera, message_fields(Cloud.of(point_columns(xyz.astype("f4"), None))), frame="blind")
        assert (detections.header.frame_id, detections.detections) == ("blind", [])
    live.status("is blind")
    assert not [cloud for cloud in live.got["obstacles"] if cloud.header.frame_id == "blind"]


@pytest.mark.parametrize("cause", layouts.REFUSED)
def test_a_broken_cloud_is_refused_and_the_next_one_works(live, camera, clean, cause):
    live.send(camera, layouts.REFUSED[cause]())
    live.status(cause)
    scenes.assert_same(found_in(live.detect(camera, layouts.SAME["clean"]())), clean)


def test_a_stray_point_and_survey_coordinates(live, camera, clean, detector):
    stray = Sample.joined([scenes.view(), Sample(np.float32([[1e6, 0, 1]]), np.uint8([[1, 2, 3]]), [0], [0])])
    scenes.assert_same(found_in(live.detect(camera, fields_of(stray))), clean)
    far, room = planar_pose(5e5, 5e5, z=200), scenes.scan()
    expected = [(o.label, transform_points(far, o.center)) for o in detector.detect(room.xyz, room.rgb).objects]
    scenes.assert_same(found_in(live.detect(camera, fields_of(room, far), frame="survey")), expected)


UPSIDE_DOWN = np.diag([1, -1, -1, 1]) @ np.eye(4)
FROM_OPTICAL = scenes.camera_pose((0, 0, 0), 0, 0)


@pytest.mark.parametrize(
    ("name", "turn", "base", "floor"),
    [
        ("optical", np.eye(4), "base_footprint", 0),
        ("tilted", FROM_OPTICAL, "base_footprint", 0),
        ("upside_down", UPSIDE_DOWN @ FROM_OPTICAL, "base_footprint", 0),
        ("upper_storey", np.eye(4), "base_footprint", 3.1),
        ("axle", np.eye(4), "base_link", -0.4),
        ("/slash", np.eye(4), "base_footprint", 0),
    ],
)
def test_mounts_and_floors(live, camera, clean, name, turn, base, floor):
    axle = planar_pose(0.5, 2.5, z=0.2 * (base == "base_link"))
    mount = np.linalg.inv(axle) @ scenes.POSE @ np.linalg.inv(turn)
    other = "base_link" if base == "base_footprint" else "base_footprint"
    links = [
        ("odom", base, planar_pose(z=floor) @ axle),
        (base, name.strip("/"), mount),
        ("elsewhere", other, planar_pose()),
    ]
    detections = live.detect(camera, fields_of(scenes.view(), turn), frame=name, links=links)
    scenes.assert_same(
        found_in(detections), [(label, transform_points(turn, center)) for label, center in clean], within=0.15
    )
    assert detections.header.frame_id == name
    assert all(detection.id for detection in detections.detections)


def test_a_cloud_ahead_of_its_transforms_waits_for_them(live, camera):
    assert live.set("transform_wait", 2).successful
    links = [("odom", "early", scenes.POSE)]
    live.send_transforms(live.stamp + PERIOD - 35_000_000, links)
    live.pause(0.1)
    stamp = live.send(camera, layouts.SAME["clean"](), frame="early")
    assert live.set("transform_wait", 2.0).successful  # it answers meanwhile
    assert stamp not in [nanoseconds(message.header.stamp) for message in live.got["detections"]]
    live.send_transforms(stamp + 15_000_000, links)
    assert all(detection.id for detection in live.answer("detections", stamp).detections)


def test_different_clocks_are_named_with_both_times(live, camera, clean):
    live.send_transforms(7 * SECOND, [("odom", "other_clock", scenes.POSE)])
    live.pause(0.1)
    scenes.assert_same(found_in(live.detect(camera, layouts.SAME["clean"](), frame="other_clock")), clean, within=0.15)
    message, _ = live.status("different clocks")
    assert f"{live.stamp / SECOND:.3f}" in message
    assert " 7.000" in message


def test_time_jumps_back(live, camera):
    def ids():
        found = live.detect(
            camera, layouts.SAME["clean"](), frame="looping", links=[("odom", "looping", planar_pose(50) @ scenes.POSE)]
        )
        return {detection.id for detection in found.detections}

    before = ids()
    assert ids() == before
    live.stamp -= 500 * SECOND
    for _ in range(4):  # fewer could be late frames
        after = ids()
    assert (len(after), after & (before | {""})) == (len(before), set())


def test_the_newest_frame_wins_and_drops_are_counted(live, camera):
    before = live.status()[1]
    fields = fields_of(scenes.scan())
    stamps = [live.send(camera, fields) for _ in range(40)]
    live.answer("detections", stamps[-1])
    after = live.status()[1]
    received, published, dropped = (
        int(after[name]) - int(before[name]) for name in ("received", "published", "dropped")
    )
    assert received == published + dropped
    assert published < 40


def test_a_real_kinect_frame_gives_what_detect_gives(live, camera, shared, cli):
    path = shared / "tum_office.pcd"
    live.restart()
    fields = message_fields(read_cloud(path))
    detections = live.until_answered(lambda: live.send(camera, fields, frame="kinect"))
    listed = json.loads(cli("detect", path, "--json")[1])["objects"]
    scenes.assert_same(found_in(detections), [(each["label"], np.array(each["center"])) for each in listed], 0.005)
