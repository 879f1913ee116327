import json
from dataclasses import replace

import numpy as np
import pytest
import scenes
from PIL import Image
from robots import Robot, planar

from sphere_rpn_core import InputError
from sphere_rpn_core.cloud.depth_image import project_depth
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.geometry.downsample import voxel_downsample
from sphere_rpn_core.geometry.rigid import pose_matrix, transform_points
from sphere_rpn_core.sensors.rate_limit import RateLimit
from sphere_rpn_core.util.time import SECOND


@pytest.fixture
def robot():
    """It has seen the lounge."""
    robot = Robot()
    robot.see(scenes.view(), times=3)
    assert sorted(label for label, _ in robot.objects().values()) == ["chair", "chair", "sofa"]
    return robot


def lounge_with_first_chair(shift):
    room = scenes.lounge()
    chair = next(part.annotation for part in room.shape.parts if part.annotation.label == "chair")
    kept = [part for part in room.shape.parts if shift or part.annotation is not chair]
    room.shape.parts = [
        replace(part, vertices=part.vertices + shift) if part.annotation is chair else part for part in kept
    ]
    return scenes.look(room)


def id_near(robot, x, y):
    return [number for number, (_, center) in robot.objects().items() if np.linalg.norm(center[:2] - [x, y]) < 0.3]


def test_ids_are_stable_and_objects_stay_out_of_sight_or_hidden(robot):
    before, away, screened = robot.objects(), scenes.camera_pose((2, 2.5, 1.3), np.pi, 0.3), scenes.lounge()
    screened.shape.box((1.6, 0, 0), (1.7, 5, 2), screened.shape.parts[0].material)
    robot.see(scenes.look(scenes.lounge(), away), away, times=6)
    robot.see(scenes.look(screened), times=6)
    assert before.keys() <= robot.objects().keys()
    assert sorted(map(int, robot.see(scenes.view()).ids)) == sorted(before)


def test_a_removed_chair_goes(robot):
    robot.see(lounge_with_first_chair(None), times=3)
    assert (len(robot.objects()), id_near(robot, 2.7, 1.7)) == (2, [])


def test_a_moved_chair_moves_with_its_id(robot):
    number = id_near(robot, 2.7, 1.7)
    robot.see(lounge_with_first_chair((-0.3, 0.75, 0)), times=3)
    assert (len(robot.objects()), id_near(robot, 2.4, 2.45)) == (3, number)


@pytest.mark.parametrize("seconds_unseen", [0, 25])
def test_objects_carry_over_to_the_map_frame_and_survive_a_jump(robot, seconds_unseen):
    def centers():
        return {track.id: track.points.mean(0) for track in robot.pipeline.map.snapshot().objects}

    in_odom = centers()
    for correction in (planar(10, 5, 1.0), planar(10.8, 5.9, 1.2)):
        robot.stamp += seconds_unseen * SECOND
        robot.see(scenes.view(), correction=correction, times=3)
        assert (robot.pipeline.map.frame, centers().keys()) == ("map", in_odom.keys())
        for number, center in centers().items():
            assert center == pytest.approx(transform_points(correction, in_odom[number]), abs=0.1)


def test_memory_is_bounded():
    robot = Robot(max_objects=5)
    for lap in range(4):
        robot.see(scenes.view(), planar(40 * lap) @ scenes.POSE)
    assert len(robot.pipeline.map) == 5


def test_a_map_is_saved_only_in_a_lasting_frame_and_loads_whole(robot, tmp_path):
    path = tmp_path / "objects.json"
    with pytest.raises(InputError, match="does not outlive"):
        robot.pipeline.map.save(path)
    robot.see(scenes.view(), correction=planar(1, 2))
    robot.pipeline.map.save(path)
    later = Robot()
    later.pipeline.map.load(path)
    scenes.assert_same(list(later.objects().values()), list(robot.objects().values()), within=0.01)
    assert later.see(scenes.view()).ids == [""] * 3  # until it is localised
    assert set(later.see(scenes.view(), correction=planar(1, 2)).ids) == set(map(str, robot.objects()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"kind": "sphere_rpn object map", "for', "damaged"),
        ('{"name": "a thesis"}', "not an object map"),
        (json.dumps({"kind": "sphere_rpn object map", "format": 2}), "newer format 2"),
    ],
)
def test_other_files_are_neither_loaded_nor_overwritten(robot, tmp_path, text, cause):
    robot.see(scenes.view(), correction=planar())
    (path := tmp_path / "other.json").write_text(text)
    for action in (robot.pipeline.map.load, robot.pipeline.map.save):
        with pytest.raises(InputError, match=cause):
            action(path)
    assert (path.read_text(), len(robot.objects())) == (text, 3)


def test_the_real_cabinet_keeps_one_id_all_the_way_round(detector, shared):
    folder, robot, seen = shared / "tum_fr3_cabinet", Robot(detector), []
    lines = [line.split() for line in (folder / "frames.txt").read_text().splitlines() if line[0] != "#"]
    poses = [pose_matrix(map(float, line[2:])) for line in lines]
    middle = np.mean([pose[:2, 3] for pose in poses], axis=0)
    for (depth, color, *_), pose in zip(lines, poses, strict=True):
        xyz = project_depth(np.array(Image.open(folder / depth)) / 5000, 535.4, 539.2, 320.1, 247.6)
        sample = Sample(xyz, np.array(Image.open(folder / color)).reshape(-1, 3), None, None)
        result = robot.pipeline.process([robot.pose(sample, [("odom", "camera", pose)])])[0]
        seen += [
            i
            for o, i in zip(result.found.objects, result.ids, strict=True)
            if np.linalg.norm(transform_points(pose, o.center)[:2] - middle) < 0.6
        ]
    assert len(seen) > len(lines) / 2
    assert len(set(seen)) == 1
    assert robot.objects()[int(seen[0])][0] == "cabinet"


def test_fusion_finds_what_no_sparse_frame_shows_alone(detector):
    found = {}
    for frames in (1, 20):
        robot, sample = Robot(detector, fuse_frames=frames), scenes.view()
        order = np.random.default_rng(0).permutation(len(sample))
        result = [robot.see(sample[order[part::150]]) for part in range(20)][-1]
        assert len(result.found.instance) == len(result.posed.frame.cloud)
        found[frames] = sum(o.score for o in result.found.objects)
    assert found[20] > found[1] + 0.5


def test_the_rate_limit_goes_by_stamps():
    limit = RateLimit()
    assert sum(limit.admits(100 * SECOND + frame * SECOND // 5, max_rate=2.0) for frame in range(50)) == 20


def test_thinning_keeps_one_point_of_every_cell():
    cells = np.indices((4, 4, 4)).reshape(3, -1).T - 2
    assert np.array_equal(voxel_downsample(np.repeat(cells, 2, axis=0) + 0.5, 1, 100), cells + 0.5)
