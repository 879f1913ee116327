"""Milliseconds for the object map's work when it holds thousands of objects, while a robot tours one more room.

python -m benchmarks.large_map [OBJECTS]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.mapping.object_map import ObjectMap
from sphere_rpn_core.messages import builders, map_objects
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.simulation.tour import demo_tour

ROOM_PITCH = 9.0  # metres between the copies of the room
ROOMS_IN_A_ROW = 20
QUERY_RESULTS = 10
timings = defaultdict(list)


def timed(name, function):
    def wrapper(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        timings[name].append(1000 * (time.perf_counter() - started))
        return result

    return wrapper


def building(room, objects):
    """Copies of a stored room, on a grid round the place of the original."""
    estimates = []
    for number in range(objects):
        copy, index = divmod(number, len(room.objects))
        row, column = divmod(copy, ROOMS_IN_A_ROW)
        place = planar_pose(ROOM_PITCH * (row + 1), ROOM_PITCH * (column - ROOMS_IN_A_ROW // 2))
        estimates.append(replace(room.objects[index].transformed(place), id=number + 1))
    return room._replace(objects=estimates, next_id=objects + 1)


def query(pipeline):
    """What `find_objects` does, short of ROS."""
    snapshot = pipeline.map.snapshot()
    head = builders.header(0, snapshot.frame)
    return [
        map_objects.found_object(head, mapped, distance, pipeline.navigator.approach(mapped, snapshot))
        for mapped, distance in snapshot.nearest(at_most=QUERY_RESULTS)
    ]


def main(objects):
    frames = list(demo_tour())
    first = SimulatedRobot()
    first.follow(frames)
    query(first.pipeline)

    robot = SimulatedRobot()
    object_map = robot.pipeline.map
    object_map.restore(building(first.pipeline.map.stored(), objects))
    object_map.update = timed("update", object_map.update)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "objects.json")
        timed("first save", object_map.save)(path)
        for _ in range(3):
            for frame in frames:
                robot.follow([frame])
                timed("query", query)(robot.pipeline)
            timed("later save", object_map.save)(path)
        timed("load", ObjectMap({}, "odom", "map").load)(path)
        print(f"{len(object_map)} objects in {path.stat().st_size / 1e6:.0f} MB")
    for name, values in timings.items():
        print(f"{name}: median {np.median(values):.1f} ms, 95th percentile {np.percentile(values, 95):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=int, nargs="?", default=5000)
    main(parser.parse_args().objects)
