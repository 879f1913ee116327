from dataclasses import replace

import numpy as np
import pytest
from courses import Hall, Rover, distance_to
from furnishing import mapped, snapshot

from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.mapping.snapshot import View
from sphere_rpn_core.navigation.free_space import BLOCKED, CELL, UNSEEN, FreeSpace
from sphere_rpn_core.navigation.scan import RINGS, SECTORS

OUTLINE = (3.75, 2.75, 4.25, 3.25)
CHAIR = mapped("chair", 4, 3, views=(View(np.array([1, 3, 1.2]), np.empty((0, 2))),))
WEST, NORTH = (1, 3, 0), (4, 5.8, -np.pi / 2)


def approach(hall, stops, chair=CHAIR, others=()):
    rover = Rover(1.2, 0.35)
    if hall is not None:
        hall.box(OUTLINE, 0.8)
    for stop in stops:
        rover.around(hall, *stop)
    return rover.pipeline.navigator.approach(chair, snapshot(chair, *others, robot=(1, 3, 0)))


def test_the_pose_is_near_the_object_on_the_side_that_was_seen_and_faces_it():
    (x, y, z), yaw, free = approach(Hall(), [NORTH])
    assert free
    assert 0.45 < distance_to(OUTLINE, [x, y]) < 0.7
    assert y > 3.2
    assert (yaw, z) == pytest.approx((np.arctan2(3 - y, 4 - x), 0))


@pytest.mark.parametrize("front", [(-1, 0, 0), (0, 1, 0)])
def test_an_object_is_approached_from_its_front(front):
    position, _, free = approach(Hall(), [WEST, NORTH], replace(CHAIR, front=np.array(front, float)))
    assert free
    assert (position - CHAIR.box.center) @ front > 0.65


@pytest.mark.parametrize("kind", ["pit", "low wall"])
def test_there_is_no_pose_if_something_lies_between_the_object_and_all_free_floor(kind):
    hall = Hall(4.3)
    if kind == "pit":
        hall.pit((2.9, 0, 3.7, 6), 1)
    else:
        hall.box((3.2, 0, 3.3, 6), 0.5)
    position, _, free = approach(hall, [WEST])
    assert not free
    assert position[:2] == pytest.approx([1, 3])


def test_the_pose_keeps_clear_of_things_that_were_seen_and_of_mapped_boxes():
    hall = Hall()
    hall.box(box := (3.0, 2.9, 3.2, 3.1), 0.15)
    position, _, free = approach(hall, [WEST, NORTH], others=[mapped("table", 4, 4, (1, 0.6, 0.7))])
    assert free
    assert min(distance_to(box, position), distance_to((3.5, 3.7, 4.5, 4.3), position)) > 0.35


def test_an_object_from_a_loaded_map_is_approached_along_a_view():
    position, _, free = approach(None, [])
    assert free
    assert position[:2] == pytest.approx([3.2, 3], abs=0.12)
    wall = np.column_stack([np.full(40, 3.2), np.linspace(1, 5, 40)])
    assert not approach(None, [], replace(CHAIR, views=(View(np.array([1, 3, 1.2]), wall),))).free
    assert not approach(None, [], replace(CHAIR, views=())).free


def test_free_space_counts_only_in_the_frame_and_under_the_localization_in_which_it_was_seen():
    hall, rover, chair = Hall(), Rover(1.2, 0.35), replace(CHAIR, views=())

    def is_free():
        return rover.pipeline.navigator.approach(chair, snapshot(chair, frame="map")).free

    rover.around(hall, *WEST)
    assert not is_free()
    for shift, expected in ((0.1, True), (2, False)):
        rover.correction = planar_pose(shift)
        rover.around(hall, 1, 3, yaw=np.pi)
        assert is_free() == expected


def test_places_that_share_a_cell_of_the_record_are_not_confused():
    record, pose = FreeSpace(), np.eye(4)
    pose[:2, 3] = -20, 500
    record.record(np.zeros((SECTORS, RINGS), bool), np.array([[1.05, 0.05, 0.5]]), pose, reach=5)
    cell = np.floor(np.array([-18.95, 500.05]) / CELL).astype(int)
    states = [record.window(cell + lap, np.ones(2, int)).item() for lap in ([0, 0], [1024, 0], [0, -1024])]
    assert states == [BLOCKED, UNSEEN, UNSEEN]
