"""Generated scenes with furniture that training never saw: recall, whole boxes, and rows of chairs that touch.

python -m benchmarks.accuracy FURNITURE_FOLDER [WEIGHTS]
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import CLASSES, OBJECT_CLASSES, default_traits
from sphere_rpn_core.data.sample import Sample
from sphere_rpn_core.evaluation.datasets import object_masks
from sphere_rpn_core.evaluation.masks import MaskScores
from sphere_rpn_core.evaluation.ranking import mean
from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.model.architecture import ARCHITECTURES
from sphere_rpn_core.simulation.generate import lighting_for, viewpoint
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.layout import Layout
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose, fused_scan, lidar_sweep

STEREO_CAMERAS = {Camera(848, 480, 87, "stereo", 0.003): 30, Camera(1280, 720, 87, "stereo", 0.003): 15}  # and views
LOW = 0.3  # metres, the height of those cameras
SAME_OBJECT = 0.25  # IoU of the points of a detection and of a true object
UNIT_CUBE = (np.indices((24, 24, 24)).reshape(3, -1).T + 0.5) / 24 - 0.5


class BoxScore(NamedTuple):
    label: str
    from_library: bool
    iou: float
    front_right: bool | None  # within 45 degrees; None if no front was reported


def rooms(library: Library, count: int) -> Iterator[tuple[Layout, Scene, Rng]]:
    for number in range(count):
        rng = Rng((number, 1 << 26))  # a seed that training does not use
        room = furnished_room(rng, library)
        yield room, Scene(room.shape), rng


def whole_rooms(library: Library) -> Iterator[Sample]:
    for room, scene, rng in rooms(library, 60):
        yield fused_scan(scene, room.free_spots(), lighting_for(room, rng), rng).thinned(0.02)


def lidar_sweeps(library: Library) -> Iterator[Sample]:
    for room, scene, rng in rooms(library, 60):
        position = np.append(rng.pick(list(room.free_spots())), rng(0.3, 1.3))
        sweep = lidar_sweep(scene, position, rng)
        yield replace(sweep, xyz=(sweep.xyz - position).astype(np.float32))


def low_views(library: Library, camera: Camera) -> Iterator[Sample]:
    for room, scene, rng in rooms(library, STEREO_CAMERAS[camera]):
        lighting = lighting_for(room, rng)
        yield unorganized(camera.look(scene, viewpoint(scene, room.free_spots(), rng, LOW), lighting, rng))


def rows_of_six(library: Library, camera: Camera, seeds: Iterable[int] = range(10)) -> Iterator[Sample]:
    for seed in seeds:
        rng = Rng(seed)
        room = Layout(Rng(4), 5, 5)
        room.enclose("wood")
        chair = library.draw(rng, "chair")
        for index in range(6):
            room.shape.add(chair, (3, 2.5 + (index - 2.5) * chair.size[0], 0), -np.pi / 2)
        pose = camera_pose((0.5, 2.5, LOW), 0, 0)
        yield unorganized(camera.look(Scene(room.shape), pose, lighting_for(room, rng), rng))


def single_views(library: Library) -> Iterator[tuple[Sample, set[int]]]:
    """In optical axes, from every kind of camera and height, each with the instances that are library meshes."""
    for room, scene, rng in rooms(library, 150):
        pose = viewpoint(scene, room.free_spots(), rng, rng(0.3, 1.6))
        view = Camera.random(rng).look(scene, pose, lighting_for(room, rng), rng)
        boxes = {instance: np.linalg.inv(pose) @ box for instance, box in scene.boxes().items()}
        meshes = {instance for instance, each in enumerate(scene.objects, 1) if each.from_library}
        yield replace(view, boxes=boxes), meshes


def unorganized(view: Sample) -> Sample:
    return view[np.isfinite(view.xyz[:, 0])]


def recall(detector: Detector, samples: Iterable[Sample]) -> float:
    """In percent, at an IoU of 0.5, as a mean over the classes."""
    scores = MaskScores()
    for sample in samples:
        masks = object_masks(detector.detect(sample.xyz, sample.rgb, min_score=0))
        scores.add_objects(sample, ARCHITECTURES["default"], masks)
        scores.add_proposals(sample, ARCHITECTURES["default"], masks)
    return 100 * (mean([scores.recall(0.5, label) for label in OBJECT_CLASSES]) or 0)


def count_chairs(detector: Detector, samples: Iterable[Sample]) -> list[int]:
    return [sum(each.label == "chair" for each in detector.detect(s.xyz, s.rgb).objects) for s in samples]


def box_scores(detector: Detector, views: Iterable[tuple[Sample, set[int]]]) -> Iterator[BoxScore]:
    """For each detection at the default threshold that is a true object, whatever class it was given."""
    for view, meshes in views:
        found = detector.detect(view.xyz, view.rgb)
        instances = np.where(np.isfinite(view.xyz[:, 0]), view.instance.clip(0), 0)
        for index, detected in enumerate(found.objects):
            ours = found.instance == index
            instance = int(np.bincount(instances[ours], minlength=1).argmax())
            true = instances == instance
            if instance and (ours & true).sum() > SAME_OBJECT * (ours | true).sum():
                box = view.boxes[instance]
                front = box[:3, 0] / np.linalg.norm(box[:3, 0])
                right = None if detected.front is None else bool(detected.front @ front > np.cos(np.pi / 4))
                yield BoxScore(CLASSES[view.label[true][0]], instance in meshes, box_iou(detected.box, box), right)


def box_iou(box: Box, true: np.ndarray) -> float:
    """`true` is as in `Sample.boxes`. The shared volume is sampled."""
    volume = abs(np.linalg.det(true))
    shared = volume * box.holds(transform_points(true, UNIT_CUBE)).mean()
    return float(shared / (volume + box.size.prod() - shared))


def describe_boxes(scores: list[BoxScore]) -> str:
    of_meshes = [score for score in scores if score.from_library]
    facing = [score.front_right for score in of_meshes if default_traits(score.label).has_front]
    return (
        f"mean IoU with the whole box is {np.mean([score.iou for score in of_meshes]):.3f} over {len(of_meshes)} "
        f"held-out meshes and {np.mean([score.iou for score in scores]):.3f} over all {len(scores)} objects; of "
        f"{len(facing)} meshes with a front it is right for {facing.count(True)} and wrong for {facing.count(False)}"
    )


def main(furniture: str, weights: str | None = None) -> None:
    library = Library.load(Path(furniture), held_out=True)
    detector = Detector.load(weights)
    print("single views:", describe_boxes(list(box_scores(detector, single_views(library)))), flush=True)
    print(f"whole rooms: recall is {recall(detector, whole_rooms(library)):.1f}", flush=True)
    print(f"lidar sweeps: recall is {recall(detector, lidar_sweeps(library)):.1f}", flush=True)
    for camera in STEREO_CAMERAS:
        print(f"{camera.width} x {camera.height}: recall is {recall(detector, low_views(library, camera)):.1f}")
        print("  chairs found in rows of six:", count_chairs(detector, rows_of_six(library, camera)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
