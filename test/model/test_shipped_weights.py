"""What the shipped weights find. New weights may need new scenes here; other tests compare results with each other."""

import json

import numpy as np
import pytest
import scenes
from PIL import Image

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.cloud.depth_image import project_depth
from sphere_rpn_core.cloud.formats import read_cloud
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.simulation.rooms import body, furniture
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene

TUM_OFFICE = [
    ({"chair"}, (-0.65, 0.35, 1.78), 0.4),
    ({"chair"}, (0.58, 0.17, 2.03), 0.4),
    ({"desk", "table"}, (0.13, -0.13, 2.36), 0.7),
]
OFFICE1 = [({"chair"}, (-0.57, 0.57, 2.30), 0.5), ({"door"}, (-0.15, 0.29, 5.12), 0.9)]


@pytest.mark.parametrize(("name", "expected"), [("tum_office.pcd", TUM_OFFICE), ("office1.pcd", OFFICE1)])
def test_real_kinect_frames(detector, shared, name, expected):
    cloud = read_cloud(shared / name)
    objects = detector.detect(cloud.xyz, cloud.rgb).objects
    for labels, point, within in expected:
        assert sum(o.label in labels and np.linalg.norm(o.center - point) < within for o in objects) == 1, labels


@pytest.mark.parametrize("colored", [True, False])
def test_finds_the_furniture_and_labels_its_points(detector, colored):
    sample = scenes.view()
    found = detector.detect(sample.xyz, sample.rgb if colored else None)
    in_room = [(o.label, transform_points(scenes.POSE, o.center)[:2]) for o in found.objects]
    scenes.assert_same(in_room, [(label, np.array(place)) for label, place in scenes.FURNITURE], within=0.35)
    valid = np.isfinite(sample.xyz[:, 0])
    assert (found.semantic[~valid] == -1).all()
    assert (found.instance[~valid] == -1).all()
    assert (found.semantic == sample.label)[valid].mean() > 0.9
    assert [o.points for o in found.objects] == np.bincount(found.instance + 1)[1:].tolist()
    assert all((scenes.POSE[:3, :3] @ o.box.rotation)[2, 2] > 0.999 for o in found.objects)


def test_six_chairs_that_touch_are_six(detector):
    room, chair = scenes.bare_room(), furniture.chair(Rng(11))
    for index in range(6):
        room.shape.add(chair, (3.6, 2.5 + (index - 2.5) * chair.size[0], 0), -np.pi / 2)
    sample = scenes.look(room)
    assert [found.label for found in detector.detect(sample.xyz, sample.rgb).objects] == ["chair"] * 6


@pytest.mark.parametrize("colored", [True, False])
def test_a_seated_person_is_no_part_of_the_sofa(detector, colored):
    room = scenes.lounge()
    room.shape.add(body.seated(Rng(1), seat_height=0.42, backrest=0.5), (3.42, 2.5, 0), -np.pi / 2)  # its edge
    sample = scenes.look(room)
    found = detector.detect(sample.xyz, sample.rgb if colored else None)
    labels = [each.label for each in found.objects]
    assert sorted(labels) == ["chair", "chair", "person", "sofa"]
    assert (found.instance[sample.label == CLASSES.index("person")] == labels.index("person")).mean() > 0.5


def test_a_walking_person_gets_a_velocity_and_is_not_mapped(detector):
    robot = SimulatedRobot(detector, rate=5)
    for step in range(10):
        room = scenes.bare_room()
        room.shape.add(body.standing(Rng(2)), (3.5, 1.6 + 0.16 * step, 0), np.pi)
        frame = robot.see(scenes.look(room, seed=step), scenes.POSE)
    [person] = frame.moving
    assert person.velocity == pytest.approx([0, 0.8, 0], abs=0.2)
    assert robot.objects() == {}


def test_a_chair_behind_a_table_gets_its_whole_box_and_its_front(detector):
    room = scenes.bare_room()
    room.shape.add(furniture.BUILDERS["table"](Rng(3)), (2.8, 2.5, 0), -np.pi / 2)
    room.shape.add(furniture.chair(Rng(11)), (3.55, 2.5, 0), -np.pi / 2)
    true = Scene(room.shape).boxes().popitem()[1]
    sample = scenes.look(room)
    [chair] = [each for each in detector.detect(sample.xyz).objects if each.label == "chair"]
    assert transform_points(scenes.POSE, chair.box.center) == pytest.approx(true[:3, 3], abs=0.12)
    assert chair.box.size == pytest.approx(np.linalg.norm(true[:3, :3], axis=0), abs=0.15)
    assert scenes.POSE[:3, :3] @ chair.front == pytest.approx([-1, 0, 0], abs=0.25)


@pytest.mark.parametrize("name", ["putkk_3", "putkk_4"])
def test_a_shiny_floor_is_found_over_its_reflections(detector, shared, name):
    folder = shared.parent / "robot_frames"
    camera = json.loads((folder / "cameras.json").read_text())[name]
    xyz = project_depth(np.array(Image.open(folder / f"depth/{name}.png")) / 1000, *camera)
    found = detector.detect(xyz, np.array(Image.open(folder / f"color/{name}.jpg")).reshape(-1, 3))
    assert found.floor == pytest.approx(-0.35, abs=0.05)  # the camera's height
