"""The object map after two laps of unseen rooms; between the laps one chair is moved and one removed.

python -m benchmarks.tour FURNITURE_FOLDER [ROOMS] [SEED]
"""

import sys
from pathlib import Path

import numpy as np

from sphere_rpn_core import Detector
from sphere_rpn_core.evaluation.places import PlaceScores
from sphere_rpn_core.evaluation.truth import Annotation
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import Camera
from sphere_rpn_core.simulation.tour import Tour

FRAMES, REACH = 50, 0.3


def changed_tour(library, seed):
    """Both laps' frames, the final truth, and the places that chairs left and came to. None without two chairs."""
    dice = Rng(seed)
    room = furnished_room(dice, library, dice.pick(["living_room", "office", "dining_room", "bedroom"]))
    tour = Tour(room, dice, Camera(320, 240, 75))
    if sum(thing["class"] == "chair" for thing in tour.truth()) < 2:
        return None
    stops = list(tour.lap(FRAMES))
    chairs = [
        (i, np.array(t["position"])) for i, t in enumerate(tour.truth()) if t["class"] == "chair" and not t["optional"]
    ]
    spots = room.free_spots(0.4)
    if len(chairs) < 2 or len(spots) < 2:
        return None
    (moved, old), (removed, gone) = chairs[0], chairs[-1]
    spot = spots[
        np.argmin(
            np.linalg.norm(spots - [room.width / 2, room.depth / 2], axis=1)
            + 9 * (np.linalg.norm(spots - old[:2], axis=1) < 1)
        )
    ]
    new = np.array([*spot, old[2]])
    room.reserve(new - 0.35, new + 0.35)
    tour.shift(moved, new - old)
    tour.shift(removed, None)
    stops += tour.lap(FRAMES)
    return (
        stops,
        [Annotation(t["class"], np.array(t["position"]), optional=t["optional"]) for t in tour.truth()],
        (old, gone),
        new,
    )


def score(detector, tours):
    scores, changes, mapped = PlaceScores(REACH), 0, 0
    for stops, truth, left, new in tours:
        robot = SimulatedRobot(detector)
        robot.follow(stops)
        found = [
            Annotation(track.label, track.box.center, score=track.score)
            for track in robot.pipeline.map.snapshot().objects
        ]
        scores.add(truth, found)
        there = [
            any(t.label == "chair" and np.linalg.norm(t.position - p) < REACH for t in found) for p in (*left, new)
        ]
        changes, mapped = changes + (there == [False, False, True]), mapped + len(found)
    figures = scores.figures()
    print(f"F1 {figures['F1']}, {figures['duplicates']} duplicates among {mapped} objects")
    print(f"both changes show in {changes} of {len(tours)} rooms")
    return figures


if __name__ == "__main__":
    library, (rooms, seed) = Library.load(Path(sys.argv[1]), held_out=True), map(int, [*sys.argv[2:], 10, 0][:2])
    tours, number = [], 0
    while len(tours) < rooms:
        tours += filter(None, [changed_tour(library, (seed, 1 << 28, number := number + 1))])
    score(Detector.load(), tours)
