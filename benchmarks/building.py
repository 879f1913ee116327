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

POINTS, SURE, REACH = 20_000_000, 0.6, 0.3
places, rooms, detector = list(product(range(5), range(3), range(2))), [], Detector.load()
for number, (x, y, storey) in enumerate(places):
    dice = Rng((number, 1 << 27))
    room = furnished_room(dice, Library({}), dice.pick(["office", "living_room", "bedroom", "kitchen"]))
    scan = fused_scan(Scene(room.shape), room.free_spots(), lighting_for(room, dice), dice)
    inside = np.flatnonzero(((scan.xyz > -0.15) & (scan.xyz < [room.width + 0.15, room.depth + 0.15, 9])).all(1))
    scan = scan[dice.numpy.choice(inside, POINTS // len(places) + 1)]
    scan.xyz[:] += dice.numpy.normal([6.4 * x, 7.9 * y, 3.4 * storey], 0.003, scan.xyz.shape)
    rooms.append(scan)
alone = [
    Annotation(o.label, o.center, score=o.score) for s in rooms for o in detector.detect(s.xyz, s.rgb, "z").objects
]
# The control: what a shift of the voxel grid alone changes.
shifted = [
    Annotation(o.label, o.center, score=o.score)
    for s in rooms
    for level in [find_gravity_frame(s.xyz, "z")]
    for request in [
        Request(s.xyz, s.rgb, gravity_frame=level._replace(origin=level.to_cloud(np.array([0.33, 0.17, 0]))))
    ]
    for o in detector.detect_batch([request])[0].objects
]

with tempfile.TemporaryDirectory() as folder:
    building = Sample.joined(rooms)
    write_ply(path := Path(folder, "building.ply"), Cloud.of(point_columns(building.xyz, building.rgb)))
    del building, rooms, scan
    started = time.monotonic()
    out = subprocess.check_output(["sphere-rpn", "detect", path, "--json", "--out", Path(folder, "out")])
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{time.monotonic() - started:.0f} s, {gigabytes:.1f} GB")
whole = [Annotation(o["label"], np.array(o["center"]), score=o["score"]) for o in json.loads(out)["objects"]]
for name, ours, others in (("rooms", alone, whole), ("building", whole, alone), ("control", alone, shifted)):
    pairs = [(guess.score, bool(true and first)) for guess, true, _, first in pair_up(others, ours, REACH)]
    sure = [matched for score, matched in pairs if score >= SURE]
    print(
        f"{name}: {sum(m for _, m in pairs)} of {len(pairs)} objects match; from {SURE} up, {sum(sure)} of {len(sure)}"
    )
print(sum(bool(true and not first) for _, true, _, first in pair_up(alone, whole, REACH)), "found twice")
