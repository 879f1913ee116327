"""`sphere-rpn detect` on a scan of 20 million points: its time and memory, and its objects against its rooms' own."""

import json
import resource
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from sphere_rpn_core import Detector
from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.formats import write_ply
from sphere_rpn_core.cloud.gravity import find_gravity_frame
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.detector import Request
from sphere_rpn_core.evaluation.places import pair_up
from sphere_rpn_core.evaluation.truth import Annotation
from sphere_rpn_core.simulation.generate import lighting_for
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import fused_scan

POINTS = 20_000_000
ROOMS = (5, 3, 2)  # along x, along y, and storeys
ROOM_PITCH = np.array([6.4, 7.9, 3.4])  # metres
WALL = 0.15  # metres beyond a room that its scan keeps
GRID_SHIFT = np.array([0.33, 0.17, 0])  # metres
SURE = 0.6  # score
REACH = 0.3  # metres within which two objects match


def scanned_room(number: int, place: tuple[int, ...]) -> Sample:
    rng = Rng((number, 1 << 27))
    room = furnished_room(rng, Library({}), rng.pick(["office", "living_room", "bedroom", "kitchen"]))
    scan = fused_scan(Scene(room.shape), room.free_spots(), lighting_for(room, rng), rng)
    is_inside = (scan.xyz > -WALL) & (scan.xyz < [room.width + WALL, room.depth + WALL, np.inf])
    scan = scan[rng.numpy.choice(np.flatnonzero(is_inside.all(1)), POINTS // np.prod(ROOMS) + 1)]
    scan.xyz[:] += rng.numpy.normal(ROOM_PITCH * place, 0.003, scan.xyz.shape)
    return scan


def objects_room_by_room(detector: Detector, rooms: list[Sample], grid_shift: np.ndarray) -> list[Annotation]:
    objects = []
    for room in rooms:
        frame = find_gravity_frame(room.xyz, "z")
        request = Request(room.xyz, room.rgb, gravity_frame=frame._replace(origin=frame.to_cloud(grid_shift)))
        objects += detector.detect_batch([request])[0].objects
    return [Annotation(found.label, found.center, score=found.score) for found in objects]


def objects_of_file(path: Path) -> list[Annotation]:
    started = time.monotonic()
    output = subprocess.check_output(["sphere-rpn", "detect", path, "--json", "--out", path.with_name("out")])
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{time.monotonic() - started:.0f} s, {gigabytes:.1f} GB")
    objects = json.loads(output)["objects"]
    return [Annotation(found["label"], np.array(found["center"]), score=found["score"]) for found in objects]


def compare(name: str, objects: list[Annotation], others: list[Annotation]) -> None:
    pairs = [(guess.score, bool(true and first)) for guess, true, _, first in pair_up(others, objects, REACH)]
    matched = [is_matched for _, is_matched in pairs]
    sure = [is_matched for score, is_matched in pairs if score >= SURE]
    print(f"{name}: {sum(matched)} of {len(matched)} objects match; from {SURE} up, {sum(sure)} of {len(sure)}")


def main() -> None:
    detector = Detector.load()
    rooms = [scanned_room(number, place) for number, place in enumerate(product(*map(range, ROOMS)))]
    alone = objects_room_by_room(detector, rooms, np.zeros(3))
    shifted = objects_room_by_room(detector, rooms, GRID_SHIFT)  # the control: what the voxel grid alone changes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "building.ply")
        building = Sample.joined(rooms)
        write_ply(path, Cloud.of(point_columns(building.xyz, building.rgb)))
        del building, rooms
        whole = objects_of_file(path)
    compare("rooms", alone, whole)
    compare("building", whole, alone)
    compare("control", alone, shifted)
    print(sum(bool(true and not first) for _, true, _, first in pair_up(alone, whole, REACH)), "found twice")


if __name__ == "__main__":
    main()
