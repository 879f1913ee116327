"""Saving, loading and editing the object map."""

import json
from pathlib import Path

import lounges
import numpy as np
import pytest
import scenes
from lounges import assert_unmoved, ids_near, labels, mapped
from robots import Robot

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import OBJECT_CLASSES, known_class
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.mapping.keeper import MapKeeper
from sphere_rpn_core.mapping.storage import typed_path

HERE = planar_pose()
FORMAT_1 = Path(__file__).parents[1] / "formats" / "object_map_1.json"


@pytest.fixture
def robot():
    return lounges.robot_in_lounge(HERE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "objects.json"


def first_chair(robot):
    return str(ids_near(robot, 2.7, 1.7)[0])


def restarted(path):
    robot = Robot()
    robot.pipeline.map.load(path)
    return robot


def kept(**settings):
    """A robot, its keeper, and the list of what that reports."""
    robot = Robot(**{name: str(value) for name, value in settings.items()})
    reports = []
    return robot, MapKeeper(robot.pipeline.map, robot.pipeline.settings, reports.append), reports


def test_a_map_is_saved_only_in_a_lasting_frame_and_loads_whole(path):
    robot = lounges.robot_in_lounge()
    with pytest.raises(InputError, match="does not outlive"):
        robot.pipeline.map.save(path)
    robot.pipeline.map.edit(first_chair(robot), name="Zoë's chair", label="toilet", pinned=True)
    robot.see(lounges.view(), correction=planar_pose(1, 2))
    robot.pipeline.map.save(path)

    later = restarted(path)
    assert_unmoved(later, robot.objects(), within=0.002)
    for saved, loaded in zip(mapped(robot).values(), mapped(later).values(), strict=True):
        for name in ("name", "pinned", "last_seen", "hypotheses", "settled", "floor"):
            assert getattr(loaded, name) == getattr(saved, name)
        assert loaded.covariance == pytest.approx(saved.covariance, abs=1e-4)
        assert loaded.points == pytest.approx(saved.points, abs=0.002)
        assert loaded.views[0].blocked == pytest.approx(saved.views[0].blocked, abs=0.002)
    assert later.see(lounges.view()).ids == [""] * 3  # until it is localized
    assert set(later.see(lounges.view(), correction=planar_pose(1, 2)).ids) == set(map(str, robot.objects()))


def test_a_map_of_format_1_is_migrated_whole(path):
    [old] = json.loads(FORMAT_1.read_text())["objects"]
    restarted(FORMAT_1).pipeline.map.save(path)
    assert json.loads(path.read_text())["format"] == 2
    robot = restarted(path)
    [chair] = mapped(robot).values()
    assert (chair.id, chair.label, chair.score) == (old["id"], old["label"], pytest.approx(old["score"], abs=1e-3))
    assert chair.box.center == pytest.approx(old["box"]["center"], abs=0.01)
    assert chair.box.size == pytest.approx(old["box"]["size"], abs=0.02)
    assert len(chair.points) == sum(point[3] >= 1.5 for point in old["surface"])
    [view] = old["views"].values()
    assert chair.views[0].blocked == pytest.approx(np.array(view["blocked"]), abs=0.002)
    robot.see(lounges.view(), correction=HERE, times=3)
    assert (ids_near(robot, 2.7, 1.7), len(robot.objects())) == ([old["id"]], 3)


def test_no_save_destroys_objects_that_this_run_never_loaded(robot, path):
    robot.pipeline.map.save(path)
    robot.pipeline.map.save(path)
    saved = path.read_bytes()
    later = Robot()
    later.see(lounges.view(), correction=HERE)
    with pytest.raises(InputError, match=r"holds 3 object.* not loaded"):
        later.pipeline.map.save(path)
    assert path.read_bytes() == saved
    later.pipeline.map.load(path)
    later.pipeline.map.edit(first_chair(later), name="mine")
    later.pipeline.map.save(path)
    with pytest.raises(InputError, match="not loaded"):
        robot.pipeline.map.save(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"kind": "sphere_rpn object map", "for', "damaged"),
        ('{"name": "a thesis"}', "not an object map"),
        ('{"kind": "sphere_rpn object map", "format": 3}', "newer format 3"),
        ('{"kind": "sphere_rpn object map", "format": 2, "objects": [{"id": 1}]}', "damaged"),
    ],
)
def test_other_files_are_neither_loaded_nor_overwritten(robot, path, text, cause):
    path.write_text(text)
    for action in (robot.pipeline.map.load, robot.pipeline.map.save, lambda _: kept(map_file=path)):
        with pytest.raises(InputError, match=cause):
            action(path)
    assert (path.read_text(), len(robot.objects())) == (text, 3)


@pytest.mark.parametrize("text", ["~map.json", " ", "a\0b"])
def test_a_mistyped_path_is_an_input_error(text):
    with pytest.raises(InputError, match="path"):
        typed_path(text)


def test_a_loaded_map_that_is_over_the_limit_stays_and_still_takes_a_new_room(robot, path):
    robot.pipeline.map.save(path)
    later = Robot(max_objects=2)
    later.pipeline.map.load(path)
    later.see(lounges.view(), planar_pose(40) @ scenes.POSE, HERE)
    assert_unmoved(later, robot.objects())
    later.see(lounges.view(), planar_pose(40) @ scenes.POSE, HERE, times=2)
    assert sorted(round(center[0]) for _, center in later.objects().values()) == [43, 43, 44]


def test_a_robot_that_starts_mislocalized_erases_nothing_of_a_loaded_map(robot, path):
    robot.pipeline.map.save(path)
    later = restarted(path)
    later.see(lounges.look(scenes.bare_room()), correction=HERE, times=10)
    assert_unmoved(later, robot.objects())
    later.see(lounges.with_first_chair(None), correction=HERE, times=4)
    assert labels(later) == ["chair", "sofa"]


def test_map_file_is_loaded_at_the_start_and_saved_as_it_goes(path):
    robot, keeper, reports = kept(map_file=path)
    robot.see(lounges.view(), times=3)
    keeper.save_changes()
    assert "start a localiser" in reports[-1]
    robot.see(lounges.view(), correction=HERE)
    keeper.save_changes()
    assert reports[-1] is None

    later, keeper, _ = kept(map_file=path)
    assert_unmoved(later, robot.objects())
    later.pipeline.map.clear()
    keeper.close()
    assert (labels(restarted(path)), len(labels(restarted(path.with_suffix(".json.previous"))))) == ([], 3)


@pytest.mark.parametrize("correction", [None, HERE])
def test_a_respawn_keeps_the_map_and_a_new_launch_does_not_find_it(tmp_path, correction):
    robot, keeper, _ = kept(respawn_dir=tmp_path / "first")
    robot.see(lounges.view(), correction=correction, times=3)
    keeper.save_changes()
    respawned, keeper, _ = kept(respawn_dir=tmp_path / "first")
    respawned.see(lounges.view(), correction=correction)
    assert_unmoved(respawned, robot.objects())
    assert (tmp_path / "first").stat().st_mode & 0o077 == 0
    assert not kept(respawn_dir=tmp_path / "second")[0].objects()
    keeper.close(may_respawn=False)
    assert not kept(respawn_dir=tmp_path / "first")[0].objects()


def test_a_respawn_may_still_replace_the_file_that_it_saved(tmp_path, path):
    robot, keeper, _ = kept(respawn_dir=tmp_path / "run")
    robot.see(lounges.view(), correction=HERE, times=3)
    keeper.save_changes()
    robot.pipeline.map.save(path)
    keeper.save_changes()
    respawned, _, _ = kept(respawn_dir=tmp_path / "run")
    respawned.pipeline.map.delete(first_chair(respawned))
    respawned.pipeline.map.save(path)
    assert labels(restarted(path)) == ["chair", "sofa"]


def test_a_name_follows_its_object_when_that_is_taken_away_and_comes_back(robot, path):
    number = first_chair(robot)
    robot.pipeline.map.edit(number, name="Café chair")
    robot.see(lounges.with_first_chair(None), correction=HERE, times=3)
    assert robot.pipeline.map.snapshot().nearest(name="Café chair") == []
    robot.pipeline.map.save(path)
    later = restarted(path)
    later.see(lounges.with_first_chair((-0.3, 0.75, 0)), correction=HERE, times=3)
    [(found, _)] = later.pipeline.map.snapshot().nearest(name="CAFE\u0301_chair")
    assert str(found.id) == number


def test_a_pinned_object_stays_and_a_given_class_stands(robot):
    pinned = first_chair(robot)
    place = robot.objects()[int(pinned)][1]
    [relabeled] = ids_near(robot, 2.7, 3.3)
    robot.pipeline.map.edit(pinned, pinned=True)
    robot.pipeline.map.edit(str(relabeled), label="toilet")
    robot.see(lounges.with_first_chair(None), correction=HERE, times=6)
    assert labels(robot) == ["chair", "sofa", "toilet"]
    assert robot.objects()[int(pinned)][1] == pytest.approx(place)
    assert list(mapped(robot)[relabeled].hypotheses) == ["toilet", "chair"]
    robot.pipeline.map.edit(pinned, pinned=False)
    robot.pipeline.map.edit(str(relabeled), label="")
    robot.see(lounges.with_first_chair(None), correction=HERE, times=3)
    assert labels(robot) == ["chair", "sofa"]


@pytest.mark.parametrize(
    ("target", "name", "cause"),
    [("99", "a", "no object"), ("2", "Dock", "has the name 'dock' already"), ("2", "7", "id"), ("2", "a" * 201, "200")],
)
def test_a_bad_edit_is_refused(robot, target, name, cause):
    robot.pipeline.map.edit("1", name="dock")
    with pytest.raises(InputError, match=cause):
        robot.pipeline.map.edit(target, name=name, pinned=True)
    assert [(each.name, each.pinned) for each in mapped(robot).values()] == [("dock", False), ("", False), ("", False)]


def test_a_query_takes_several_classes_and_everyday_words(robot):
    snapshot = robot.pipeline.map.snapshot()
    wanted = [known_class(word, OBJECT_CLASSES) for word in ("Couch", "arm chair", "fridge")]
    assert wanted == ["sofa", "chair", "refrigerator"]
    assert [each.label for each, _ in snapshot.nearest(wanted)] == ["chair", "chair", "sofa"]
    assert [len(snapshot.nearest(wanted, 3.0)), len(snapshot.nearest(wanted, at_most=1))] == [2, 1]
    assert known_class("couch", ["sofa", "couch"]) == "couch"
