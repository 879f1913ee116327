"""When objects come and go. The detector is the simulator's truth, with mistakes put in."""

from dataclasses import replace

import lounges
import numpy as np
import pytest
import scenes
from lounges import FIRST_CHAIR, SECOND_CHAIR, SOFA, assert_unmoved, detected_as, ids_near, labels, mapped, undetected
from robots import Robot

from sphere_rpn_core.classes import CLASSES, Traits
from sphere_rpn_core.geometry.rigid import planar_pose, transform_points
from sphere_rpn_core.simulation import truth_detector
from sphere_rpn_core.simulation.rooms import furniture
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.shapes import Shape
from sphere_rpn_core.simulation.truth_detector import TruthDetector
from sphere_rpn_core.util.time import SECOND


@pytest.fixture
def robot():
    return lounges.robot_in_lounge()


def wall_patch(sample, y):
    points = transform_points(scenes.POSE, sample.xyz)
    return (points[:, 0] > 4.95) & (np.abs(points[:, 1] - y) < 0.4) & (points[:, 2] > 0.9)


def test_ids_are_stable_and_objects_stay_out_of_sight_or_hidden(robot):
    before = robot.objects()
    away = scenes.camera_pose((2, 2.5, 1.3), np.pi, 0.3)
    screened = scenes.lounge()
    screened.shape.start("wall")
    screened.shape.box((1.6, 0, 0), (1.7, 5, 2), screened.shape.parts[0].material)
    robot.see(lounges.look(scenes.lounge(), away), away, times=6)
    robot.see(lounges.look(screened), times=6)
    assert_unmoved(robot, before)
    assert sorted(map(int, robot.see(lounges.view()).ids)) == sorted(before)


def test_driving_up_to_an_object_that_is_not_detected_from_close_by_keeps_it(robot):
    before = robot.objects()
    for x in np.linspace(1.0, 3.6, 6):
        pose = scenes.camera_pose((x, 2.5, 1.3), 0, 0.6)
        robot.see(undetected(lounges.look(scenes.lounge(), pose), FIRST_CHAIR, SECOND_CHAIR, SOFA), pose, times=8)
    assert_unmoved(robot, before)


def test_a_phantom_goes_once_many_viewpoints_have_refuted_it(robot):
    phantom = ids_near(robot, 2.7, 1.7)
    for x, y in [(0.5, 0.6), (0.5, 1.7), (0.5, 3.4), (1.5, 1.7), (1.6, 0.8), (1.6, 2.6)]:
        pose = lounges.looking_at((2.7, 1.7), x, y)
        if x == 0.5:
            assert ids_near(robot, 2.7, 1.7) == phantom
        robot.see(undetected(lounges.look(scenes.lounge(), pose), FIRST_CHAIR), pose, times=6)
    assert ids_near(robot, 2.7, 1.7) == []


@pytest.mark.parametrize("parked_seconds", [0, 60])
def test_a_removed_chair_goes_and_a_moved_one_keeps_its_id(robot, parked_seconds):
    robot.see(lounges.view(), times=3)
    robot.stamp += parked_seconds * SECOND
    looks = 6 if parked_seconds else 3
    number = ids_near(robot, 2.7, 1.7)
    robot.see(lounges.with_first_chair((-0.3, 0.75, 0)), times=looks)
    assert (len(robot.objects()), ids_near(robot, 2.4, 2.45)) == (3, number)
    robot.see(lounges.with_first_chair(None), times=looks)
    assert labels(robot) == ["chair", "sofa"]


@pytest.mark.parametrize("is_removed", [True, False])
def test_an_undetected_chair_against_a_wall_goes_only_if_it_was_removed(is_removed):
    place = (4.75, 2.5)
    room = scenes.bare_room()
    room.shape.add(furniture.BUILDERS["chair"](Rng(1)), (*place, 0), -np.pi / 2)
    poses = [lounges.looking_at(place, 1.8, y) for y in np.linspace(1.5, 4.5, 8)]
    robot = Robot()
    for pose in poses:
        robot.see(lounges.look(room, pose), pose)
    assert labels(robot) == ["chair"]
    later = scenes.bare_room() if is_removed else room
    for pose in reversed(poses):
        robot.see(undetected(lounges.look(later, pose), FIRST_CHAIR), pose)
    assert labels(robot) == ([] if is_removed else ["chair"])


def test_a_parked_map_does_not_change_after_five_seconds_for_an_hour():
    robot = Robot()
    for seed in range(25):
        robot.see(lounges.view(seed % 4))
    before = mapped(robot)
    rng = np.random.default_rng(0)
    for minute in range(60):
        robot.stamp += 60 * SECOND
        sample = lounges.view(rng.integers(4))
        mistakes = [
            undetected(sample, FIRST_CHAIR, SOFA),
            detected_as(sample, sample.instance == SECOND_CHAIR, "other_furniture", SECOND_CHAIR),
            detected_as(sample, wall_patch(sample, 1.0), "bookshelf", 9),
        ]
        result = robot.see(mistakes[minute // 20], times=2)
        assert all(result.ids)
    after = mapped(robot)
    assert after.keys() == before.keys()
    for number, each in after.items():
        assert (each.hypotheses, each.box.as_json()) == (before[number].hypotheses, before[number].box.as_json())
    assert max(each.last_seen for each in after.values()) >= robot.stamp - SECOND


def test_an_object_with_two_classes_is_one_object_with_two_hypotheses():
    robot = Robot()
    for step, (pose, sample) in enumerate(lounges.arc()):
        label = "other_furniture" if step % 3 == 0 else "chair"
        robot.see(detected_as(sample, sample.instance == FIRST_CHAIR, label, FIRST_CHAIR), pose)
    assert labels(robot) == ["chair", "chair", "sofa"]
    [number] = ids_near(robot, 2.7, 1.7)
    assert mapped(robot)[number].hypotheses == pytest.approx({"chair": 0.54, "other_furniture": 0.36})


def test_the_halves_of_a_split_object_get_two_ids_and_are_mapped_once(robot):
    before = robot.objects()
    for step, (pose, sample) in enumerate(lounges.arc()):
        if step % 2:
            left = transform_points(pose, sample.xyz)[:, 1] > 2.5
            sample = detected_as(sample, (sample.instance == SOFA) & left, "sofa", 9)
        ids = robot.see(sample, pose).ids
        assert len(set(ids)) == len(ids)
    assert_unmoved(robot, before, within=0.1)


def test_parts_that_were_first_seen_apart_become_one_object():
    robot = Robot()
    sample = lounges.view()
    left = transform_points(scenes.POSE, sample.xyz)[:, 1] > 2.5
    robot.see(detected_as(sample, (sample.instance == SOFA) & left, "sofa", 9), times=3)
    assert labels(robot) == ["chair", "chair", "sofa", "sofa"]
    robot.see(sample, times=6)
    assert labels(robot) == ["chair", "chair", "sofa"]


@pytest.mark.parametrize(
    ("score", "min_score", "looks"), [(0.7, 0.5, 3), (0.58, 0.5, 7), (0.42, 0.2, 3), (0.81, 0.8, 3)]
)
def test_a_doubtful_detection_needs_more_looks(monkeypatch, score, min_score, looks):
    monkeypatch.setattr(truth_detector, "_SCORE", score)
    robot = Robot(min_score=min_score)
    is_mapped = []
    for pose, sample in lounges.arc():
        robot.see(sample, pose)
        is_mapped.append("sofa" in labels(robot))
    assert is_mapped.index(True) + 1 == looks


def test_the_floor_around_an_object_is_not_part_of_its_surface():
    robot = Robot()
    points = transform_points(scenes.POSE, lounges.view().xyz)
    around = (lounges.view().label == CLASSES.index("floor")) & (np.abs(points[:, :2] - [2.7, 1.7]).max(1) < 0.45)
    robot.see(detected_as(lounges.view(), around, "chair", FIRST_CHAIR), times=3)
    [chair] = ids_near(robot, 2.7, 1.7)
    assert mapped(robot)[chair].points[:, 2].min() > 0.04


def test_two_chairs_that_were_first_taken_for_one_come_apart():
    robot = Robot()
    robot.see(detected_as(lounges.view(), lounges.view().instance == SECOND_CHAIR, "chair", FIRST_CHAIR), times=3)
    for pose, sample in lounges.arc():
        robot.see(sample, pose, times=2)
    assert labels(robot) == ["chair", "chair", "sofa"]
    assert len(ids_near(robot, 2.7, 1.7)) == len(ids_near(robot, 2.7, 3.3)) == 1


def test_a_filter_hides_objects_and_erases_none(robot):
    before = robot.objects()
    settings = robot.pipeline.settings
    robot.pipeline.configure(replace(settings, classes="couch"))
    assert labels(robot) == ["sofa"]
    robot.pipeline.configure(replace(settings, classes="chair", max_range=2.6))
    for pose, sample in lounges.arc():
        result = robot.see(sample, pose, times=3)
        assert len(result.ids) == len(result.found.objects) < 3
    robot.pipeline.configure(settings)
    assert_unmoved(robot, before, within=0.1)


def test_five_and_thirty_frames_a_second_agree():
    results = []
    for rate in (5, 30):
        robot = Robot(rate=rate)
        for step, (pose, sample) in enumerate(lounges.arc()):
            if step == 4:  # a fifth of a second is no evidence, however many frames it has
                sample = detected_as(sample, sample.instance == SOFA, "bed", SOFA)
            robot.see(undetected(sample, SECOND_CHAIR) if step > 1 else sample, pose, times=rate // 5)
        results.append(list(mapped(robot).values()))
    assert len(results[0]) == 2
    for slow, fast in zip(*results, strict=True):
        assert slow.hypotheses == fast.hypotheses
        assert np.allclose(
            slow.box.corners(), fast.box.corners(), rtol=0, atol=1e-4
        )  # the floor settles frame by frame


def test_two_cameras_do_not_double_the_evidence():
    robot = Robot(rate=10)
    for look in range(3):
        assert not robot.objects()
        ids = [robot.see(lounges.view(look), camera=camera).ids for camera in ("left", "right")]
        assert ids[0] == ids[1]
    assert labels(robot) == ["chair", "chair", "sofa"]


def test_a_full_map_makes_room_for_a_new_room():
    robot = lounges.robot_in_lounge(max_objects=4)
    robot.pipeline.map.edit(str(ids_near(robot, 2.7, 1.7)[0]), pinned=True)
    robot.see(lounges.view(), planar_pose(40) @ scenes.POSE, times=3)
    assert sorted(round(center[0]) for _, center in robot.objects().values()) == [3, 43, 43, 44]
    assert "max_objects" in robot.pipeline.map.take_notices()[0]


def test_boxes_are_steady_and_stand_on_the_floor():
    robot = Robot()
    yaws = {}
    for pose, sample in lounges.arc():
        low = transform_points(pose, sample.xyz)[:, 2] < 0.25
        robot.see(replace(sample, instance=np.where(low, 0, sample.instance)), pose, times=2)
        for number, each in mapped(robot).items():
            yaws.setdefault(number, []).append(np.degrees(np.arctan2(*each.box.rotation[1::-1, 0])))
    assert len(yaws) == 3
    for number, each in mapped(robot).items():
        assert np.ptp(yaws[number]) < 4
        assert abs((yaws[number][-1] + 45) % 90 - 45) < 2
        assert each.box.center[2] - each.box.size[2] / 2 == pytest.approx(0, abs=0.005)


def test_the_covariance_shrinks_with_viewpoints_and_not_with_staring(robot):
    def sofa_deviation():
        [sofa] = [each for each in mapped(robot).values() if each.label == "sofa"]
        return np.sqrt(np.linalg.eigvalsh(sofa.covariance).max())

    first = sofa_deviation()
    robot.see(lounges.view(), times=10)
    assert sofa_deviation() == pytest.approx(first, rel=0.05)
    for pose, sample in lounges.arc():
        robot.see(sample, pose)
    assert 0.03 < sofa_deviation() < 0.8 * first


class WholeObjects(TruthDetector):
    """Its boxes reach 0.4 m behind what is seen, and it knows that everything faces the camera's wall."""

    def detect_batch(self, requests, min_score=None):
        [found] = super().detect_batch(requests)
        behind = scenes.POSE[0, :3]
        objects = []
        for each in found.objects:
            size = each.box.size + 0.4 * np.abs(behind @ each.box.rotation)
            box = replace(each.box, center=each.box.center + 0.2 * behind, size=size)
            objects.append(replace(each, box=box, front=-behind))
        return [replace(found, objects=objects)]


def test_the_detectors_whole_boxes_and_fronts_are_taken_over(robot):
    whole = Robot(WholeObjects())
    whole.see(lounges.view(), times=3)
    for seen, predicted in zip(mapped(robot).values(), mapped(whole).values(), strict=True):
        assert predicted.box.center - seen.box.center == pytest.approx([0.2, 0, 0], abs=0.03)
        assert (seen.front, predicted.front) == (None, pytest.approx([-1, 0, 0], abs=0.1))


def test_small_objects_side_by_side_stay_apart():
    room = scenes.bare_room()
    for y in (2.35, 2.65):
        box = Shape.of("other_furniture")
        box.box((-0.1, -0.1, 0), (0.1, 0.1, 0.2), room.shape.parts[0].material)
        room.shape.add(box, (2, y, 0), 0)
    robot = Robot()
    for y in np.linspace(1.7, 3.3, 6):
        pose = scenes.camera_pose((0.8, y, 0.6), np.arctan2(2.5 - y, 1.2), 0.35)
        robot.see(lounges.look(room, pose), pose)
    centers = sorted(center.tolist()[1] for _, center in robot.objects().values())
    assert centers == pytest.approx([2.35, 2.65], abs=0.03)


def test_what_moves_is_tracked_and_never_mapped_and_erases_nothing_that_it_hides():
    detector = TruthDetector()
    detector.traits["refrigerator"] = Traits(moves=True)
    robot = Robot(detector)
    robot.see(lounges.view(), times=3)
    before = robot.objects()
    ids = set()
    for y in np.arange(2.0, 3.0, 0.1):
        room = scenes.lounge()
        room.shape.add(furniture.refrigerator(Rng(0)), (2.0, y, 0), -np.pi / 2)
        result = robot.see(lounges.look(room))
        [walker] = result.moving
        ids.add(walker.id)
        assert str(walker.id) in result.ids
    assert len(ids) == 1
    assert walker.velocity == pytest.approx([0, 0.5, 0], abs=0.12)
    assert_unmoved(robot, before, within=0.1)
    assert not robot.see(lounges.view(), times=5).moving
