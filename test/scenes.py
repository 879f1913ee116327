"""Small scenes that many tests share."""

from functools import cache

import numpy as np
from PIL import Image

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.pointcloud2 import packed_color
from sphere_rpn_core.simulation.rooms import furniture
from sphere_rpn_core.simulation.rooms.layout import Layout
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, Lighting, camera_pose, fused_scan

LIGHT = Lighting(np.array([2.0, 2.0, 2.2]))
POSE = camera_pose((0.5, 2.5, 1.3), 0, 0.35)
CAMERA = Camera(240, 180, 70, noise=0.0008)
FURNITURE = [("chair", (2.7, 1.7)), ("chair", (2.7, 3.3)), ("sofa", (4.4, 2.5))]


def bare_room(width=5, depth=5):
    room = Layout(Rng(1), 3, depth) if width <= 3 else Layout(Rng(4), width, depth)
    assert len(room.walls) == 4
    room.enclose("wood")
    return room


def lounge():
    """Two chairs and a sofa, all facing the camera at POSE."""
    room = bare_room()
    for seed, (kind, (x, y)) in zip((11, 11, 2), FURNITURE, strict=True):
        room.shape.add(furniture.BUILDERS[kind](Rng(seed)), (x, y, 0), -np.pi / 2)
        room.reserve((x - 0.5, y - 0.9 * (kind == "sofa") - 0.3, 0), (x + 0.5, y + 0.9 * (kind == "sofa") + 0.3, 0))
    return room


def look(room, pose=POSE, camera=CAMERA, seed=0):
    return camera.look(Scene(room.shape), pose, LIGHT, Rng(seed))


@cache
def view():
    """The lounge in optical axes, organised."""
    return look(lounge())


@cache
def scan():
    """The whole lounge, z up."""
    room = lounge()
    return fused_scan(Scene(room.shape), room.free_spots(), LIGHT, Rng(0))


def cloud_of(sample, height=CAMERA.height):
    return Cloud.of(point_columns(sample.xyz, None) | {"rgb": packed_color(sample.rgb)}, height)


def write_images(root, views):
    """A dataset of CAMERA's views as a user would number it, in which sofas are charging docks."""
    for number, view in enumerate(views):
        label = np.select([view.label == CLASSES.index(name) for name in ("chair", "sofa")], [7, 9], 0).astype(np.uint8)
        depth = np.nan_to_num(view.xyz[:, 2] * 1000).astype(np.uint16)
        for kind, pixels in {"depth": depth, "color": view.rgb, "label": label}.items():
            (root / kind).mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(pixels.reshape(CAMERA.height, CAMERA.width, -1).squeeze())
            image.save(root / kind / f"{number}.png")
    focal = 1 / np.diff(CAMERA.rays()[:2, 0])[0]
    classes = "classes: {0: Background, 7: Chair, 9: charging dock}"
    (root / "dataset.yaml").write_text(f"{classes}\ncamera: {{fx: {focal}, fy: {focal}, cx: 119.5, cy: 89.5}}")
    return root


def places(objects):
    return [(found.label, found.center) for found in objects]


def assert_same(got, expected, within=0.1):
    """Both are lists of classes and positions."""
    assert expected
    assert sorted(label for label, _ in got) == sorted(label for label, _ in expected)
    for label, position in expected:
        assert min(np.linalg.norm(position - other) for name, other in got if name == label) <= within, label
