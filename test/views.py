"""Views of simple rooms with a known floor, for the tests of up and the floor."""

from functools import cache

import numpy as np
import scenes
from scipy.spatial.transform import Rotation

from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.simulation.rooms.materials import material
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

RAYS = Camera(128, 96, 70).rays()


@cache
def lounge():
    return Scene(scenes.lounge().shape)


@cache
def room_with_block(height):
    """With a table, a bed or a platform that fills the room from x = 3 on."""
    room = scenes.bare_room()
    room.shape.start("table")
    room.shape.box((3, 0.8, 0), (5, 4.2, height), material(Rng(0), "wood"))
    return Scene(room.shape)


def room_with_ramp():
    """It rises by 1 in 12 from x = 3 on."""
    room = scenes.bare_room()
    room.shape.start("floor")
    corners = np.array([[3, 0, 0], [3, 5, 0], [5, 5, 2 / 12], [5, 0, 2 / 12]])
    room.shape.mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]), material(Rng(0), "wood"))
    return Scene(room.shape)


def pose_at(x=0.5, height=1.2, pitch=0.3, roll=0.0, yaw=0.1):
    pose = camera_pose((x, 2.4, height), yaw, pitch)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec([0, 0, roll]).as_matrix()
    return pose


def seen(scene, pose, noise=0.001, seed=0):
    """(N, 3) in optical axes and in the order of pixels. `noise` is in metres at a range of 1 m."""
    depth = scene.cast(pose[:3, 3], RAYS @ pose[:3, :3].T).distance
    inverse = 1 / depth + np.random.default_rng(seed).normal(0, noise, len(depth))
    return (RAYS / inverse[:, None]).astype(np.float32)


def assert_floor(frame, pose, within=0.03, degrees=1.5):
    """`pose` leads from the cloud into the room, whose floor is at z = 0."""
    assert frame.floor is not None
    assert frame.up @ pose[2, :3] > np.cos(np.radians(degrees))
    assert abs(transform_points(pose, frame.origin)[2]) < within
