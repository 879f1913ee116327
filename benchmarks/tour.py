"""The object map after two laps of unseen rooms; between the laps one chair is moved and one removed.

The robot also drives up to a large object, parks twice, and suffers four glitches in its pose.

python -m benchmarks.tour FURNITURE_FOLDER [ROOMS] [SEED]
"""

import argparse
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import default_traits
from sphere_rpn_core.evaluation.places import PlaceScores
from sphere_rpn_core.evaluation.truth import Annotation
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import Camera
from sphere_rpn_core.simulation.tour import Tour

LAP_FRAMES = 50
CLOSE_UP_FRAMES = 12
PARKED_FRAMES = 25
GLITCH_FRAMES = (1, 1, 3, 5)  # how long each glitch lasts; odometry and the localizer take turns
GLITCH_DEGREES = 12
GLITCH_METERS = 0.1  # as a deviation
REACH = 0.3  # metres within which a mapped object of the right class counts


class ChangedTour(NamedTuple):
    frames: list
    truth: list  # at the end
    vacated: tuple  # the places that chairs left
    arrived: np.ndarray  # the place that one came to


def changed_tour(library, seed):
    """None if the room does not show two chairs."""
    rng = Rng(seed)
    room = furnished_room(rng, library, rng.pick(["living_room", "office", "dining_room", "bedroom"]))
    tour = Tour(room, rng, Camera(320, 240, 75))
    spots = room.free_spots(0.4)
    if sum(entry["class"] == "chair" for entry in tour.truth()) < 2 or len(spots) < 2:
        return None
    frames = list(tour.lap(LAP_FRAMES))
    truth = annotations(tour)
    chairs = [index for index, entry in enumerate(truth) if entry.label == "chair" and not entry.optional]
    if len(chairs) < 2:
        return None
    frames += tour.park(PARKED_FRAMES)

    old = truth[chairs[0]].position
    gone = truth[chairs[-1]].position
    from_middle = np.linalg.norm(spots - [room.width / 2, room.depth / 2], axis=1)
    too_near = np.linalg.norm(spots - old[:2], axis=1) < 1
    new = np.array([*spots[np.lexsort([from_middle, too_near])[0]], old[2]])
    room.reserve(new - 0.35, new + 0.35)
    tour.shift(chairs[0], new - old)
    tour.shift(chairs[-1], None)
    frames += tour.lap(LAP_FRAMES)

    truth = [entry for entry in annotations(tour) if not default_traits(entry.label).moves]
    large = [entry for entry in truth if entry.label in ("table", "desk", "bed", "sofa")] or truth
    frames += tour.drive_up_to(large[0].position[:2], CLOSE_UP_FRAMES)
    frames += tour.park(PARKED_FRAMES)
    return ChangedTour(with_glitches(frames, rng), truth, (old, gone), new)


def annotations(tour):
    return [Annotation(each["class"], np.array(each["position"]), optional=each["optional"]) for each in tour.truth()]


def with_glitches(frames, rng):
    frames = list(frames)
    for number, length in enumerate(GLITCH_FRAMES):
        start = rng.count(LAP_FRAMES // 2, len(frames) - PARKED_FRAMES)
        turn = np.radians(rng.pick([-GLITCH_DEGREES, GLITCH_DEGREES]))
        error = planar_pose(rng.about(GLITCH_METERS), rng.about(GLITCH_METERS), turn)
        for index in range(start, start + length):
            frames[index] = frames[index].with_pose_error(error, of_localizer=number % 2 == 1)
    return frames


def score(detector, tours):
    scores = PlaceScores(REACH)
    changes_shown = []
    mapped_objects = 0
    for tour in tours:
        robot = SimulatedRobot(detector)
        robot.follow(tour.frames)
        objects = robot.pipeline.map.snapshot().objects
        scores.add(tour.truth, [Annotation(each.label, each.box.center, score=each.score) for each in objects])
        mapped_objects += len(objects)
        chairs = np.reshape([each.box.center for each in objects if each.label == "chair"], (-1, 3))
        taken = [(np.linalg.norm(chairs - place, axis=1) < REACH).any() for place in (*tour.vacated, tour.arrived)]
        changes_shown.append(taken == [False, False, True])
    figures = scores.figures()
    print(f"F1 {figures['F1']}, {figures['duplicates']} duplicates among {mapped_objects} objects")
    print(f"both changes show in {sum(changes_shown)} of {len(changes_shown)} rooms")


def changed_tours(library, rooms, seed):
    return islice(filter(None, (changed_tour(library, (seed, 1 << 28, number)) for number in count(1))), rooms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("furniture", type=Path)
    parser.add_argument("rooms", type=int, nargs="?", default=10)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    given = parser.parse_args()
    score(Detector.load(), changed_tours(Library.load(given.furniture, held_out=True), given.rooms, given.seed))
