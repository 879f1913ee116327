import numpy as np
import pytest
import scenes
from robots import Robot, planar, values_of

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import known_class
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.navigation.keepout import LETHAL, margins_from
from sphere_rpn_core.navigation.obstacles import surroundings
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.simulation.rooms import clutter, fixtures, furniture
from sphere_rpn_core.simulation.rooms.layout import Layout
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

NOISY = Camera(424, 240, 85, "stereo", noise=0.004)


def around(detector, room, height=0.6, error=0.0, base="base_footprint", sample=None, **settings):
    """Obstacles and clearing in the room's frame, from a robot at (1, 5) whose mount is off by a pitch of `error`."""
    pose, robot = camera_pose((1, 5, height), 0, 0.3), Robot(detector, **settings)
    axle = 0.15 * (base == "base_link")
    mount = camera_pose((0, 0, height - axle), 0, 0.3 + np.radians(error))
    sample = sample or scenes.look(room, pose, NOISY)
    found = surroundings(
        robot.place(sample, [("odom", base, planar(1, 5, z=2.9)), (base, "camera", mount)]), robot.pipeline.settings
    )
    assert found is None or max(cloud.nbytes for cloud in found) < 256_000
    return found and [transform_points(pose, cloud) for cloud in found]


def hall():
    room = Layout(Rng(4), 10, 10)
    room.enclose("wood")
    return room


def count_near(points, x, y, within):
    return (np.linalg.norm(points[:, :2] - [x, y], axis=1) < within).sum()


@pytest.mark.parametrize("base", ["base_footprint", "base_link"])
@pytest.mark.parametrize("height", [0.3, 1.2])
@pytest.mark.parametrize("error", [-2, 0, 2])
def test_a_small_box_and_a_person_are_obstacles_and_a_noisy_pitched_floor_is_not(detector, error, height, base):
    room = hall()
    assert count_near(around(detector, room, height, error, base)[0], 1, 5, 3) == 0
    room.shape.box((3.2, 5.5, 0), (3.3, 5.6, 0.1), room.shape.parts[0].material)
    room.shape.add(clutter.person(Rng(0)), (3, 4.3, 0))
    obstacles = around(detector, room, height, error, base)[0]
    assert count_near(obstacles, 3.25, 5.55, 0.15) >= 2
    assert count_near(obstacles, 3, 4.3, 0.4) > 50


def test_the_cells_of_a_person_who_has_left_clear_again(detector):
    """Nav2's obstacle layer: clear along rays to the clearing points, up to 3.5 m, then mark within 3 m."""
    room, marked = hall(), set()
    empty = around(detector, room)
    room.shape.add(clutter.person(Rng(0)), (3, 4.6, 0))
    for (obstacles, clearing), expected in ((around(detector, room), True), (empty, False)):
        rays = clearing[:, :2] - [1, 5]
        rays *= np.minimum(1, 3.5 / np.linalg.norm(rays, axis=1, keepdims=True))
        marked -= set(
            map(
                tuple,
                np.unique((np.linspace(0, 1, 100)[:, None, None] * rays).reshape(-1, 2) // 0.05 @ [1, 1j])[:, None],
            )
        )
        near = obstacles[:, :2] - [1, 5]
        marked |= set(map(tuple, (near[np.linalg.norm(near, axis=1) < 3] // 0.05 @ [1, 1j])[:, None]))
        assert bool(marked) == expected


@pytest.mark.parametrize("depth", [np.nan, 0, 0.04])
def test_a_covered_lens_claims_no_free_space(detector, depth):
    rays = NOISY.rays().astype(np.float32)
    assert around(detector, None, sample=Sample(rays * depth, np.zeros(rays.shape, np.uint8), None, None)) is None


def test_the_robots_own_body_is_no_obstacle(detector):
    room = hall()
    room.shape.box((1.35, 4.9, 0), (1.5, 5.1, 0.45), room.shape.parts[0].material)
    counts = [
        count_near(around(detector, room, **body)[0], 1, 5, 0.65)
        for body in ({}, {"robot_radius": 0.7}, {"robot_length": 1.4})
    ]
    assert counts[0] > 10
    assert counts[1:] == [0, 0]


def mapped(detector, room, poses):
    robot = Robot(detector)
    for pose in poses:
        robot.see(scenes.look(room, pose), pose, times=2)
    return robot


def cost_at(robot, x, y, **changes):
    mask = robot.pipeline.navigator.keepout(robot.pipeline.map.snapshot()._replace(**changes))
    column, row = ((np.array([x, y]) - mask.origin) // mask.resolution).astype(int)
    return mask.cost[row, column] if 0 <= row < len(mask.cost) and 0 <= column < mask.cost.shape[1] else -1


def test_a_doorway_beside_a_cabinet_stays_open(detector):
    room = Layout(Rng(4), 5, 5)
    wall = room.walls[2]  # at x = 5, running from y = 5 down
    wall.holes.append((2.1, 2.9, 0, 2))
    room.shape.add(fixtures.door(Rng(2), 0.8, 2, ajar=False), wall.point(2.1), wall.yaw)
    room.shape.add(furniture.cabinet(Rng(1), (1, 0.5, 1)), (4.73, 1.58, 0), -np.pi / 2)
    room.enclose("wood")
    robot = mapped(detector, room, [camera_pose((1.5, y, 1.4), 0, 0.2) for y in (1.8, 2.4, 3)])
    assert cost_at(robot, 4.7, 1.6) == LETHAL
    assert all(cost_at(robot, x, y) < LETHAL for x in np.arange(4, 5.3, 0.05) for y in np.arange(2.17, 2.9, 0.05))
    assert all(cost_at(robot, x, 2.5) <= 0 for x in np.arange(4, 5.3, 0.05))


def test_a_table_blocks_more_than_its_legs_but_never_traps_the_robot(detector):
    room, poses = scenes.bare_room(), [camera_pose((0.7, y, 1.4), 0, 0.35) for y in (2.2, 2.8)]
    room.shape.add(table := furniture._table(Rng(1), "table", 0.9, 1.4, 0.74), (3, 2.5, 0))
    assert cost_at(mapped(detector, room, poses[:1] * 2), 3, 2.5) <= 0  # seen from one place only
    robot = mapped(detector, room, poses)
    edge = 3 - table.size[0] / 2
    assert LETHAL == cost_at(robot, 3, 2.5) > cost_at(robot, edge - 0.08, 2.5) > 0 >= cost_at(robot, edge - 0.35, 2.5)
    assert cost_at(robot, 3.1, 2.5, robot=np.array([3, 2.5, 0])) < LETHAL


def test_the_nearest_chair_comes_with_a_free_pose_that_faces_it(detector):
    robot = mapped(detector, scenes.lounge(), [scenes.POSE, camera_pose((0.5, 2.2, 1.3), 0, 0.35)])
    snapshot = robot.pipeline.map.snapshot()
    found = [
        (chair, distance, robot.pipeline.navigator.approach(chair, snapshot))
        for chair, distance in snapshot.nearest("chair", 0)
    ]
    assert [track.box.center[1] for track, _, _ in found] == pytest.approx([1.7, 3.3], abs=0.15)
    for track, _, (position, yaw, free) in found:
        x, y, _ = track.box.center - position
        assert free
        assert 0.55 < np.hypot(x, y) < 1.1
        assert (yaw, position[2]) == pytest.approx((np.arctan2(y, x), 0), abs=0.03)
    assert (len(snapshot.nearest("", 0)), snapshot.nearest("", 1.0)) == (3, [])
    with pytest.raises(InputError, match="nearest known one is 'chair'"):
        known_class("chairs", detector.object_classes)


def test_margins():
    assert margins_from("0.1, Other Furniture: 0.3", ["other_furniture"]) == {"": 0.1, "other_furniture": 0.3}
    with pytest.raises(InputError, match="'2'"):
        margins_from("0,2", [])


def test_a_cloud_in_the_fixed_frame_far_from_its_origin(detector):
    """Ranges count from the robot, and nothing is taken as seen through from where odometry began."""
    robot, far = Robot(detector, max_range=3.0), planar(12, 0)
    robot.pipeline.transforms.add("odom", "base_footprint", 0, values_of(far @ planar(0.5, 2.5)), static=True)

    def see(room):
        frame = Frame("points", 0, "odom", scenes.cloud_of(scenes.look(room).moved(far @ scenes.POSE)))
        return robot.pipeline.process([robot.pipeline.poses.pose(frame, robot.pipeline.settings)])[0]

    result = [see(scenes.lounge()) for _ in range(3)][-1]
    assert [found.label for found in result.found.objects] == ["chair", "chair"]
    assert count_near(surroundings(result.posed, robot.pipeline.settings).obstacles, 14.7, 1.7, 0.4) > 50
    for _ in range(4):
        see(scenes.bare_room())
    assert len(robot.objects()) == 3  # max_range limits the outputs, and not the map
