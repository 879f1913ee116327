import subprocess
import sys

import numpy as np
import pytest
import scenes
import torch
from scipy.spatial.transform import Rotation

from sphere_rpn_core import InputError
from sphere_rpn_core.cloud.formats import read_cloud
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.detector import Request
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.tiles import detect_in_tiles


def test_the_threshold_only_filters(detector):
    sample = scenes.scan()
    usual, everything = detector.detect(sample.xyz, sample.rgb), detector.detect(sample.xyz, sample.rgb, min_score=0)
    scores = [found.score for found in everything.objects]
    assert len(scores) == 100
    assert scores == sorted(scores, reverse=True)
    assert np.array_equal(usual.instance, np.where(everything.instance < len(usual.objects), everything.instance, -1))


def test_a_batch_gives_what_its_clouds_give_alone(detector):
    requests = [Request(s.xyz, s.rgb) for s in (scenes.view(), scenes.scan())] + [Request(np.empty((0, 3)))]
    for together, request in zip(detector.detect_batch(requests[::-1])[::-1], requests, strict=True):
        assert np.array_equal(together.instance, detector.detect(*request[:2]).instance)


@pytest.mark.parametrize(
    ("turn", "shift"),
    [
        ((0, 0, 37), (0, 0, 0)),
        ((0, 0, 0), (-2, -2, 3.2)),
        ((-90, 0, 0), (0, 0, 0)),
        ((0, 0, 0), (5e5, 4e6, 300)),
        ((4, -3, 0), (0, 0, 0)),
    ],
    ids=["turned", "upper storey", "y up", "survey frame", "tilted"],
)
def test_a_scan_gives_the_same_in_any_coordinates(detector, turn, shift):
    sample, rotation = scenes.scan(), Rotation.from_euler("xyz", turn, degrees=True)
    expected = [(o.label, rotation.apply(o.center) + shift) for o in detector.detect(sample.xyz, sample.rgb).objects]
    scenes.assert_same(scenes.places(detector.detect(rotation.apply(sample.xyz) + shift, sample.rgb).objects), expected)


@pytest.mark.parametrize("heading", [0, 37, 74])
def test_the_blank_walls_of_a_scan_hold_nothing_wherever_its_middle_falls(detector, heading):
    sample = scenes.scan()
    xyz = Rotation.from_euler("z", heading, degrees=True).apply(sample.xyz)
    for first in range(4):  # each gives another sample of the points, and so another middle
        found = detector.detect(xyz[first:], sample.rgb[first:], min_score=0.4)
        assert sorted(each.label for each in found.objects) == ["chair", "chair", "sofa"]


def test_an_upside_down_lidar_gives_the_same(detector, shared):
    xyz = read_cloud(shared / "room_scan1.pcd").xyz
    upright, flipped = detector.detect(xyz).gravity_frame, detector.detect(xyz * [1, -1, -1]).gravity_frame
    assert upright.rotation[2, 2] > 0.99
    assert flipped.to_cloud(np.eye(3)[2]) * [1, -1, -1] == pytest.approx(upright.to_cloud(np.eye(3)[2]), abs=0.03)


@pytest.mark.parametrize("pitch", [-0.1, 0.2, 0.6])
@pytest.mark.parametrize("height", [0.3, 1.5])
def test_up_and_the_floor_are_found_for_a_camera(detector, height, pitch):
    pose = scenes.camera_pose((0.5, 2.2, height), 0.2, pitch)
    level = detector.detect(scenes.look(scenes.lounge(), pose).xyz).gravity_frame
    assert level.rotation[2] @ pose[2, :3] > np.cos(np.radians(1.5))
    assert transform_points(pose, level.origin)[2] == pytest.approx(0, abs=0.04 if level.floor_seen else 0.25)


@pytest.mark.parametrize(
    "form", [lambda rgb: rgb / 255, lambda rgb: rgb.astype(np.uint16) * 257, lambda rgb: rgb.astype(np.int64)]
)
def test_color_in_other_forms_gives_the_same(detector, form):
    sample = scenes.view()
    assert np.array_equal(
        detector.detect(sample.xyz, form(sample.rgb)).instance, detector.detect(sample.xyz, sample.rgb).instance
    )


@pytest.mark.parametrize(
    "xyz", [np.empty((0, 3)), np.ones((1, 3)), np.full((50, 3), np.nan), np.zeros((50, 3)), np.ones((9000, 3))]
)
def test_next_to_nothing_gives_no_objects(detector, xyz):
    found = detector.detect(xyz)
    assert (found.objects, found.instance.tolist()) == ([], [-1] * len(xyz))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((5, 4)),), r"shape \(N, 3\)"),
        ((np.ones((5, 3)), np.ones((4, 3))), r"shape \(5, 3\)"),
        ((np.ones((5, 3)), -np.ones((5, 3))), "colours run from -1"),
        ((np.ones((5, 3)), None, "down"), "up is 'down'"),
        ((np.ones((5, 3)), None, (0, 0, 0)), "not all zero"),
        ((np.random.default_rng(0).uniform(0, 4000, (500, 3)),), "millimetres"),
        ((np.broadcast_to(np.float32(1), (10**9, 3)),), "the limit is"),
    ],
)
def test_bad_input_is_named(detector, arguments, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(*arguments)


def test_a_building_gives_the_objects_of_its_rooms_once_each(detector):
    room = scenes.scan().thinned(0.025)
    shifts = [np.array([5.6 * x, 5.6 * y, 3.4 * storey]) for x in range(3) for y in range(2) for storey in range(2)]
    building = Sample.joined([room.moved(np.c_[np.eye(3), shift]) for shift in shifts])
    alone, found = detector.detect(room.xyz, room.rgb).objects, detect_in_tiles(detector, building.xyz, building.rgb)
    expected = [(o.label, o.center + shift) for shift in shifts for o in alone]
    scenes.assert_same(scenes.places(found.objects), expected, within=0.15)
    assert (found.semantic >= 0).all()
    assert [o.points for o in found.objects] == np.bincount(found.instance + 1)[1:].tolist()


def test_the_number_of_threads_does_not_change_the_result(detector):
    sample, usual, results = scenes.scan(), torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        results.append(detector.detect(sample.xyz, sample.rgb, min_score=0).instance)
    torch.set_num_threads(usual)
    assert np.array_equal(*results)


def test_the_first_load_keeps_the_limit_on_threads():
    code = "import torch as t, sphere_rpn_core as s;t.set_num_threads(1);s.Detector.load();print(t.get_num_threads())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
