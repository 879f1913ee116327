"""Milliseconds on one core for the outputs for navigation.

python -m benchmarks.navigation
"""

import time

import numpy as np

from sphere_rpn_core.classes import default_traits
from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.mapping.snapshot import MappedObject, Snapshot
from sphere_rpn_core.simulation.robot import SimulatedRobot

from .room import lap

OBJECTS = 5000
SPACING = 1.4  # metres between them
REPEATS = 10


def milliseconds(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return 1000 * (time.perf_counter() - started), result


def obstacles(robot, width, height):
    """A lap of a furnished room with odometry, so that the memory is full and free space is recorded."""
    times = []
    for frame in lap(width, height, 8):
        links = [("odom", "base_footprint", frame.odometry), ("base_footprint", "camera", frame.mount)]
        for _ in range(REPEATS):
            posed = robot.pose(frame.sample, links)
            times.append(milliseconds(robot.pipeline.navigator.surroundings, posed)[0])
    median, slow = np.percentile(times[REPEATS:], [50, 95])
    print(f"obstacles and clearing, {width} x {height}: {median:.1f}, and {slow:.1f} at the 95th percentile")


def chair(number, shift=0.0):
    row, column = divmod(number, int(OBJECTS**0.5))
    box = Box.upright(np.array([SPACING * column + shift, SPACING * row, 0.4, 0.5, 0.5, 0.8, number]))
    points = box.center + np.random.default_rng(number).uniform(-0.25, 0.25, (200, 3))
    traits = default_traits("chair")
    return MappedObject(
        id=number, label="chair", traits=traits, score=1, box=box, points=points, floor=0, settled=True, views=()
    )


def large_map(navigator):
    snapshot = Snapshot("odom", [chair(number) for number in range(OBJECTS)], np.full(3, -1.0))
    small = snapshot._replace(frame="map", objects=snapshot.objects[:1])
    navigator.keepout(small)
    navigator.approach(small.objects[0], small)
    print(f"keepout of {OBJECTS} objects, first: {milliseconds(navigator.keepout, snapshot)[0]:.0f}")
    print(f"  unchanged: {milliseconds(navigator.keepout, snapshot)[0]:.2f}")
    snapshot = snapshot._replace(objects=[chair(0, shift=0.2), *snapshot.objects[1:]])
    print(f"  after one has moved: {milliseconds(navigator.keepout, snapshot)[0]:.0f}")
    times = [milliseconds(navigator.approach, mapped, snapshot)[0] for mapped in snapshot.objects[:5]]
    print(f"approach among them: {times[0]:.1f} for the first after a change, then {np.median(times[1:]):.2f}")


if __name__ == "__main__":
    robot = SimulatedRobot()
    for size in ((320, 240), (1280, 720), (640, 480)):
        obstacles(robot, *size)
    large_map(robot.pipeline.navigator)
