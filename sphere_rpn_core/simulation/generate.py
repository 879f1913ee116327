"""Makes a dataset of generated rooms. The same seed gives the same files."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..classes import CLASSES
from ..data.folder import write_description, write_sample
from ..data.sample import Sample
from ..util.arrays import Array
from .rooms.furnish import furnished_room
from .rooms.layout import Layout
from .rooms.library import Library
from .rooms.people import add_people
from .rooms.rng import Rng
from .rooms.scene import Scene
from .rooms.sensors import Camera, Lighting, camera_pose, fused_scan, lidar_sweep, with_denser_edges

SPACING = 0.02  # metres between stored points
_MIN_POINTS = 2000
_INHABITED = 0.45  # the share of rooms with people
_MAX_WINDOW = 0.04
_STEREO_WIDTHS = (424, 640, 848, 848, 1280)  # pixels
_library = Library({})


def lighting_for(room: Layout, rng: Rng) -> Lighting:
    return Lighting(np.array([*rng.pick(list(room.free_spots()[::7])), rng(1.5, room.height - 0.3)]), rng(0.3, 0.9))


def viewpoint(scene: Scene, spots: Array, rng: Rng, height: float, towards: str | None = None) -> Array:
    """A camera pose that looks at an object, of the class `towards` if there is one, and is not up against anything."""
    labels = sorted({annotation.label for annotation in scene.objects})
    probe = Camera(8, 6).rays()
    best = (-1.0, np.eye(4))
    label = rng.pick(labels) if labels else None
    if towards in labels:
        label = towards
    targets = [
        v.mean(0)
        for v, annotation in zip(scene.object_vertices, scene.objects, strict=True)
        if annotation.label == label
    ]
    for _ in range(8):
        position = np.array([*spots[rng.count(0, len(spots) - 1)], height])
        x, y, z = (rng.pick(targets) if targets else np.array([*spots.mean(0), 1])) - position
        pitch = np.arctan2(-z, np.hypot(x, y)) * rng(0.4, 1) + rng.about(0.1) + 0.1 * (height > 1)
        pose = camera_pose(position, np.arctan2(y, x) + rng.about(0.25), np.clip(pitch, -0.25, 0.8))
        openness = float(np.percentile(scene.free_distance(position, probe @ pose[:3, :3].T), 30))
        best = max(best, (openness, pose), key=lambda option: option[0])
        if openness > rng(1.2, 2.4):
            break
    return best[1]


@dataclass(frozen=True)
class Order:
    """What to generate."""

    views: int  # of each room
    whole: float  # the chance of a fused scan of it, and twice that of a lidar sweep
    seed: int
    kind: str | None = None  # of room; None for all
    camera: str | None = None  # a kind of `Camera`; None for all
    people: bool = False  # whether every room has people, whom the cameras look at


def inhabited_room(rng: Rng, library: Library, kind: str | None = None, always: bool = False) -> Layout:
    """A furnished room, which has people in it by chance or `always`."""
    room = furnished_room(rng, library, kind)
    if rng.chance(_INHABITED) or always:
        add_people(room, rng, library)
    return room


def scans_of_room(number: int, library: Library, order: Order) -> Iterator[tuple[str, Sample]]:
    """Named scans in the room's coordinates, with their objects' whole boxes."""
    rng = Rng((order.seed, number))
    room = inhabited_room(rng, library, order.kind, order.people)
    scene = Scene(room.shape)
    boxes = scene.boxes()
    spots = room.free_spots()
    lighting = lighting_for(room, rng)
    for index in range(order.views):
        yield f"view{index}", replace(_view(scene, spots, lighting, order, rng), boxes=boxes)
    if rng.chance(order.whole):
        yield "room", replace(fused_scan(scene, spots, lighting, rng), boxes=boxes)
    if order.views and rng.chance(order.whole / 2):
        position = np.array([*spots[rng.count(0, len(spots) - 1)], rng(0.3, 1.3)])
        yield "lidar", replace(lidar_sweep(scene, position, rng), boxes=boxes)


def _view(scene: Scene, spots: Array, lighting: Lighting, order: Order, rng: Rng) -> Sample:
    camera = Camera.random(rng, order.camera)
    if order.people and camera.kind == "stereo":  # limbs are where a wide window shows
        camera = replace(camera, field_of_view=rng(55, 80), window=rng(0, _MAX_WINDOW))
    on_a_robot = rng.chance(0.65 if camera.kind == "stereo" and not order.people else 0.3)
    height = 0.2 + 0.9 * rng(0, 1) ** 2 if on_a_robot else rng(1.1, 1.8)
    pose = viewpoint(scene, spots, rng, height, "person" if order.people else None)
    view = camera.look(scene, pose, lighting, rng)
    if camera.kind == "stereo" and camera.width <= min(_STEREO_WIDTHS):
        view = with_denser_edges(view, camera, rng.pick(_STEREO_WIDTHS) / camera.width, rng)
    return view.moved(pose)


def generate(out: Path, rooms: int, library: Library, order: Order, workers: int) -> None:
    write_description(out, CLASSES)
    job = partial(_write_room, out, order)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _keep, (library,)) as pool:
        for _ in tqdm(pool.map(job, range(rooms)), "rooms", rooms, disable=None):
            pass


def _keep(library: Library) -> None:
    """So that it is sent to each worker once, not with each room."""
    global _library
    _library = library


def _write_room(out: Path, order: Order, number: int) -> None:
    for name, scan in scans_of_room(number, _library, order):
        if len(sample := scan.thinned(SPACING)) >= _MIN_POINTS:
            write_sample(out / f"{order.seed}_{number:05d}_{name}.ply", sample)
