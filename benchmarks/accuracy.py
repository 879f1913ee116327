"""Generated scenes with furniture that training never saw: whole rooms, a low stereo camera, and rows of chairs.

python -m benchmarks.accuracy FURNITURE_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import scenes

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import OBJECT_CLASSES
from sphere_rpn_core.evaluation.datasets import object_masks
from sphere_rpn_core.evaluation.masks import MaskScores
from sphere_rpn_core.evaluation.ranking import mean
from sphere_rpn_core.model.architecture import ARCHITECTURES
from sphere_rpn_core.simulation.generate import lighting_for, viewpoint
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose, fused_scan

library = Library.load(Path(sys.argv[1]), held_out=True)
detector = Detector.load()


def scan(room, rng, camera, pose=None):
    """Without a camera, the whole room. A camera's cloud is unorganised: its holes are left out."""
    scene = Scene(room.shape)
    spots = room.free_spots()
    lighting = lighting_for(room, rng)
    if camera is None:
        return fused_scan(scene, spots, lighting, rng).thinned(0.02)
    sample = camera.look(scene, viewpoint(scene, spots, rng, height=0.3) if pose is None else pose, lighting, rng)
    return sample[np.isfinite(sample.xyz[:, 0])]


def row_of_six(rng):
    room = scenes.bare_room()
    chair = library.draw(rng, "chair")
    for index in range(6):
        room.shape.add(chair, (3, 2.5 + (index - 2.5) * chair.size[0], 0), -np.pi / 2)
    return room


for camera, rooms in (
    (None, 60),
    (Camera(848, 480, 87, "stereo", 0.003), 30),
    (Camera(1280, 720, 87, "stereo", 0.003), 15),
):
    scores = MaskScores()
    chairs = []
    for number in range(rooms):
        rng = Rng((number, 1 << 26))
        sample = scan(furnished_room(rng, library), rng, camera)
        masks = object_masks(detector.detect(sample.xyz, sample.rgb, min_score=0))
        scores.add_objects(sample, ARCHITECTURES["default"], masks)
        scores.add_proposals(sample, ARCHITECTURES["default"], masks)
    for number in range(10):
        sample = scan(row_of_six(rng := Rng(number)), rng, camera, camera_pose((0.5, 2.5, 0.3), 0, 0))
        chairs.append(sum(found.label == "chair" for found in detector.detect(sample.xyz, sample.rgb).objects))
    name = f"{camera.width} x {camera.height}" if camera else "whole rooms"
    recall = 100 * mean([scores.recall(0.5, label) for label in OBJECT_CLASSES])
    print(
        f"{name}: recall at 0.5 is {recall:.1f} over {rooms} scans; chairs found in rows of six: {chairs}", flush=True
    )
