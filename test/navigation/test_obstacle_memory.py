import numpy as np
import pytest
from courses import Hall, Rover, count_near, distance_to

from sphere_rpn_core.util.time import SECOND

HAZARD = (3, 2.5, 3.8, 3.5)


def with_hazard(kind):
    hall = Hall(6)
    if kind == "table":
        hall.table(HAZARD)
    elif kind == "pit":
        hall.pit(HAZARD, 0.3)
    else:
        hall.box(HAZARD, 0.25 if kind == "box" else 0.1)
    return hall


def drive_up(rover, hall):
    """To 8 cm between the robot's edge and the hazard."""
    return [rover.around(hall, x) for x in np.linspace(0.8, 2.72, 17)][-1].obstacles


def is_marked(obstacles):
    return all(count_near(obstacles, 3, y, 0.1) for y in np.arange(2.6, 3.45, 0.1))


@pytest.mark.parametrize("mount", [(0.35, 0.1), (0.6, 0), (1.2, 0.35)])
@pytest.mark.parametrize("kind", ["box", "flat box", "table", "pit"])
def test_what_leaves_the_view_as_the_robot_nears_it_stays_an_obstacle(kind, mount):
    hall, rover = with_hazard(kind), Rover(*mount)
    assert is_marked(drive_up(rover, hall))
    rover.stamp += 3600 * SECOND
    for yaw in (0.5, 1, 2, 3, 0):
        assert is_marked(rover.around(hall, 2.72, yaw=yaw).obstacles)


def test_the_memory_can_be_switched_off():
    assert count_near(drive_up(Rover(obstacle_memory=0.0), with_hazard("box")), 3, 3, 0.3) == 0


@pytest.mark.parametrize("kind", ["box", "table", "pit"])
def test_what_has_gone_is_forgotten_once_its_place_is_seen(kind):
    rover = Rover(0.6, 0.1)
    drive_up(rover, with_hazard(kind))
    assert distance_to(HAZARD, drive_up(rover, Hall(6))).min() > 1


@pytest.mark.parametrize("length", [6, 30])
def test_someone_who_stood_close_leaves_nothing_behind_though_the_floor_there_is_out_of_view(length):
    hall, rover = Hall(length, length), Rover(1.2, 0.2)
    hall.box((3, 2.8, 3.25, 3.2), 1.7)
    hall.box((2.85, 2.8, 3, 3.2), 0.09)  # toes
    for x in np.linspace(0.8, 2.1, 12):
        rover.around(hall, x)
    assert count_near(rover.around(Hall(length, length), 2.1).obstacles, 3, 3, 0.3) == 0
    rover.stamp += 65 * SECOND  # for the smeared edges to fade
    assert count_near(rover.around(Hall(length, length), 2.1).obstacles, 3, 3, 1) == 0


def test_a_glimpse_fades_and_a_restarted_clock_forgets_everything():
    hall, rover = with_hazard("box"), Rover()
    rover.around(hall, 1.5)
    assert count_near(rover.around(hall, 1.5, yaw=3).obstacles, 3, 3, 0.5)
    rover.stamp += 3 * SECOND
    assert not count_near(rover.around(hall, 1.5, yaw=3).obstacles, 3, 3, 0.5)
    drive_up(rover, hall)
    rover.stamp -= 60 * SECOND
    assert not count_near(rover.around(hall, 1.5, yaw=3).obstacles, 3, 3, 0.5)
