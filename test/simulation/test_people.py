import numpy as np
import pytest
import scenes

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.data.folder import Folder, write_description, write_sample
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.simulation.generate import Order, scans_of_room
from sphere_rpn_core.simulation.rooms import body
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.people import add_people
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.training import augment


def test_person_comes_after_the_released_classes():
    assert CLASSES[17:] == ("other_furniture", "wall", "floor", "clutter", "person")


def test_bodies_stand_on_the_floor():
    bounds = np.array([body.standing(Rng(seed)).bounds for seed in range(10)])
    assert bounds[:, 0, 2] == pytest.approx(0, abs=1e-6)
    assert 1.55 < np.median(bounds[:, 1, 2]) < 1.85


def test_seated_people_face_as_their_seats_do():
    seated = []
    for seed in range(4):
        room = scenes.lounge()
        add_people(room, Rng(seed), Library({}))
        scene = Scene(room.shape)
        people = [box for number, box in scene.boxes().items() if scene.objects[number - 1].label == "person"]
        seated += [box for box in people if box[0, 3] > 3.2 and abs(box[1, 3] - 2.5) < 1.3]
    assert len(seated) >= 3
    for box in seated:  # on the sofa, which faces -x
        assert box[0, 0] / np.linalg.norm(box[:3, 0]) < -0.85
        assert 0.9 < box[2, 3] + box[2, 2] / 2 < 1.5


@pytest.fixture
def dataset(tmp_path):
    _, scan = next(scans_of_room(0, Library({}), Order(views=0, whole=1, seed=0, kind="office")))
    write_description(tmp_path, CLASSES)
    write_sample(tmp_path / "room.ply", scan.thinned(0.05))
    return Folder(tmp_path)


def test_boxes_hold_their_points_through_a_file_and_augmentation(dataset):
    rng = np.random.default_rng(0)
    sample = augment.overlay(*(augment.any_heading(dataset[0], rng) for _ in range(2)))
    assert set(sample.boxes) == set(sample.instance[sample.instance > 0])
    for instance, box in sample.boxes.items():
        in_cube = transform_points(np.linalg.inv(box), sample.xyz[sample.instance == instance])
        assert ((np.abs(in_cube) - 0.5) * np.linalg.norm(box[:3, :3], axis=0)).max() < 0.05


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "needs a list of boxes"),
        ('[{"instance": 1}]', "needs a list of boxes"),
        ('[{"instance": 1, "center": [0, 0, 0], "size": [1, 0, 1], "yaw": 0}]', "a size above zero"),
    ],
)
def test_mistakes_in_boxes_are_named(dataset, text, cause):
    (dataset.root / "room.boxes.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        dataset[0]
