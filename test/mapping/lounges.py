"""Views of the lounge as its furniture changes, and the mistakes that a detector makes in them."""

from dataclasses import replace
from functools import cache

import numpy as np
import scenes
from robots import Robot

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

FIRST_CHAIR, SECOND_CHAIR, SOFA = 1, 2, 3  # instances
CAMERA = Camera(160, 120, 70, noise=0.0008)


def looking_at(target, x, y):
    return camera_pose((x, y, 1.3), np.arctan2(target[1] - y, target[0] - x), 0.35)


def look(room, pose=scenes.POSE, seed=0):
    return scenes.look(room, pose, CAMERA, seed)


@cache
def view(seed=0):
    return look(scenes.lounge(), seed=seed)


@cache
def arc():
    """Poses and views on a drive past the furniture."""
    poses = [looking_at((3.3, 2.5), 0.5, y) for y in np.linspace(0.6, 4.4, 10)]
    return [(pose, look(scenes.lounge(), pose, seed)) for seed, pose in enumerate(poses)]


@cache
def with_first_chair(shift):
    """Moved by `shift`, or with None taken away."""
    room = scenes.lounge()
    chair = next(part.annotation for part in room.shape.parts if part.annotation.label == "chair")
    others = [part for part in room.shape.parts if part.annotation is not chair]
    own = [replace(p, vertices=p.vertices + shift) for p in room.shape.parts if shift and p.annotation is chair]
    room.shape.parts = own + others
    return look(room)


def undetected(sample, *instances):
    return replace(sample, instance=np.where(np.isin(sample.instance, instances), 0, sample.instance))


def detected_as(sample, rows, label, instance):
    label = np.where(rows, CLASSES.index(label), sample.label)
    return replace(sample, label=label, instance=np.where(rows, instance, sample.instance))


def robot_in_lounge(correction=None, **settings):
    robot = Robot(**settings)
    robot.see(view(), correction=correction, times=3)
    assert labels(robot) == ["chair", "chair", "sofa"]
    return robot


def labels(robot):
    return sorted(label for label, _ in robot.objects().values())


def mapped(robot):
    return {each.id: each for each in robot.pipeline.map.snapshot().objects}


def ids_near(robot, x, y):
    return [number for number, (_, center) in robot.objects().items() if np.linalg.norm(center[:2] - [x, y]) < 0.3]


def assert_unmoved(robot, before, within=0.05):
    after = robot.objects()
    assert after.keys() == before.keys()
    for number, (label, center) in before.items():
        assert after[number][0] == label
        assert np.linalg.norm(after[number][1] - center) <= within
