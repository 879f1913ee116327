"""Generated clouds for fitting and measuring the floor's estimator: any height and tilt, with raw depth's faults."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

FLOOR = CLASSES.index("floor")
WALL = CLASSES.index("wall")
VIEWS_OF_A_ROOM = 16
MIN_POINTS = 1500


class Case(NamedTuple):
    kind: str  # "camera", "lidar" or "scan"
    xyz: np.ndarray  # (N, 3)
    up: np.ndarray  # (3,)
    floor: float  # its height along `up`
    floor_share: float  # of the points that lie on it


def cases(seed: int, rooms: int) -> Iterator[Case]:
    for number in range(rooms):
        rng = Rng((seed, number))
        room = furnished_room(rng, Library({}))
        scene = Scene(room.shape)
        spots = room.free_spots()
        made = [camera_view(scene, random_pose(scene, spots, rng), rng) for _ in range(VIEWS_OF_A_ROOM)]
        made += [lidar_sweep(scene, spots, rng), scan(scene, spots, rng)]
        yield from (case for case in made if len(case.xyz) >= MIN_POINTS)


def random_pose(scene: Scene, spots: np.ndarray, rng: Rng) -> np.ndarray:
    """On a robot, in a hand, under the ceiling or on a piece of furniture."""
    place = spots[rng.count(0, len(spots) - 1)]
    height = rng(*rng.pick([(0.05, 0.3)] * 4 + [(0.3, 0.7)] * 4 + [(0.7, 1.2)] * 6 + [(1.2, 1.8)] * 6 + [(1.8, 2.3)]))
    target = rng.pick(scene.object_vertices).mean(0) if scene.objects and rng.chance(0.5) else spots.mean(0)
    if len(target) == 3 and rng.chance(0.2):
        over_furniture = target[:2] + rng.numpy.normal(0, 0.4, 2)
        top = 1.3 - scene.free_distance(np.array([*over_furniture, 1.3]), np.array([[0, 0, -1]]))[0]
        height = max(top, 0.5) + rng(0.08, 0.8)
        place = over_furniture.clip(spots.min(0), spots.max(0))
    x, y = target[:2] - place
    pitch = 0.2 * (height - 0.2) + rng.about(0.2)
    if rng.chance(0.08):
        pitch = rng(0.5, 1.4)
    roll = rng.about(0.04) if rng.chance(0.8) else rng(-0.55, 0.55)
    pose = camera_pose((*place, height), np.arctan2(y, x) + rng.about(0.5), pitch)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec([0, 0, roll]).as_matrix()
    return pose


def camera_view(scene: Scene, pose: np.ndarray, rng: Rng) -> Case:
    width, height = rng.pick([(128, 96)] * 3 + [(144, 81)] * 2 + [(90, 136)])
    rays = Camera(width, height, rng(55, 92) if width > height else rng(42, 58)).rays()

    def blotches(size: float) -> np.ndarray:
        field = ndimage.gaussian_filter(rng.numpy.standard_normal((height, width), np.float32), size)
        return field.ravel() / field.std()

    directions = rays @ pose[:3, :3].T
    hits = scene.cast(pose[:3, 3], directions)
    depth = hits.distance.clip(0.05, 30).astype(float)
    on_floor = hits.label == FLOOR
    grazing = -np.einsum("ij,ij->i", hits.normals, directions) / np.linalg.norm(directions, axis=1)
    if rng.chance(0.12):  # a hall: the walls and the ceiling are far away
        is_shell = (hits.label == WALL) | (hits.points[:, 2] > 2.34)
        limits = np.where(directions > 0, [rng(4, 20), rng(4, 20), rng(2.6, 6) - pose[2, 3]], [-12, -8, -pose[2, 3]])
        distances = np.abs(limits / directions)
        depth[is_shell] = distances.min(1)[is_shell]
        on_floor |= is_shell & (distances.argmin(1) == 2) & (directions[:, 2] < 0)
    lost = (grazing < rng(0, 0.1)) | (blotches(rng(1, 5)) > rng(0.8, 3.5)) | (depth < rng(0.15, 0.5))
    reach = rng.pick([rng(3.5, 8), rng(6, 20)])
    if rng.chance(0.04):  # a step down
        beyond = on_floor & (depth > rng(1, 3))
        depth[beyond] *= 1 + rng(0.1, 0.25) / pose[2, 3]
        on_floor &= ~beyond
    if on_floor.any() and rng.chance(0.55 if pose[2, 3] < 0.7 else 0.25):
        # A shiny floor mirrors more where it is seen at a flat angle, and shows itself where it mirrors something dark.
        starts = pose[:3, 3] + directions[on_floor] * depth[on_floor, None] + [0, 0, 0.002]
        images = scene.cast(starts, directions[on_floor] * [1, 1, -1])
        is_bright = rng.numpy.random(len(scene.objects) + 1) > 0.3
        is_bright[0] = True
        shine = blotches(rng(0.5, 6)) - rng(0, 8) * (grazing - 0.2) + rng(-1, 3.5)
        shiny = (shine[on_floor] > 0) & is_bright[images.instance]
        mixed = 1 if rng.chance(0.7) else rng(0.1, 0.9)  # a time-of-flight camera may give a range between the two
        rows = np.flatnonzero(on_floor)[shiny]
        depth[rows] += mixed * images.distance[shiny].clip(0, 30)
        lost[rows] |= (blotches(rng(1, 6))[rows] > rng(-1, 3)) | (images.distance[shiny] > rng(1, 8))
        on_floor[rows] = False
    elif rng.chance(0.1):  # a dark or plain floor, on which stereo matching is far off
        depth[on_floor] *= np.exp(rng(0.02, 0.15) * blotches(rng(0.7, 3))[on_floor])
    lost |= depth > reach
    if rng.chance(0.4):  # false matches, wrapped ranges, and what shows through windows
        stray = blotches(rng(0.3, 3)) > rng(1.9, 3.3)
        depth[stray] = (depth * np.exp(0.5 + 0.5 * blotches(rng(0.5, 6))))[stray]
        on_floor &= ~stray

    inverse = ndimage.gaussian_filter(1 / depth.reshape(height, width), rng.pick([0, 0, 0.4, 0.7])).ravel()
    noise = np.exp(rng(np.log(0.0006), np.log(0.012)))  # metres at 1 m
    inverse += noise * (blotches(rng(0.4, 2)) + rng(0, 0.7) * blotches(12))
    seen = ~lost & (inverse > 0.05)
    scale = rng(0.92, 1.12)
    xyz = (scale * rays[seen] / inverse[seen, None]).astype(np.float32)
    return Case("camera", xyz, pose[2, :3], -scale * pose[2, 3], (on_floor & seen).sum() / max(len(xyz), 1))


def lidar_sweep(scene: Scene, spots: np.ndarray, rng: Rng) -> Case:
    rings, low, high = rng.pick(
        [(16, -15, 15), (32, -22, 22), (64, -22, 22), (64, -45, 45), (40, -7, 52), (90, -60, 85)]
    )
    pitch, yaw = np.meshgrid(np.radians(np.linspace(low, high, rings)), np.linspace(0, 2 * np.pi, 12_000 // rings))
    rays = np.dstack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)]).reshape(-1, 3)
    rotation = Rotation.from_euler("xyz", [rng.about(0.03), rng.about(rng.pick([0.03, 0.2])), rng(0, 6.3)]).as_matrix()
    height = rng(0.15, 1.7)
    hits = scene.cast(np.array([*spots[rng.count(0, len(spots) - 1)], height]), rays @ rotation.T)
    seen = (hits.distance > 0.3) & (hits.distance < 30)
    ranges = hits.distance[seen] + rng.numpy.normal(0, rng(0.003, 0.02), seen.sum())
    scale = rng(0.92, 1.25)
    xyz = (scale * rays[seen] * ranges[:, None]).astype(np.float32)
    return Case("lidar", xyz, rotation[2], -scale * height, (hits.label[seen] == FLOOR).sum() / max(len(xyz), 1))


def scan(scene: Scene, spots: np.ndarray, rng: Rng) -> Case:
    """A room fused from many places, with or without its ceiling, and sometimes with a storey above it."""
    stations, rays = 12, 1200
    origins = np.column_stack([rng.numpy.choice(spots, stations), rng.numpy.uniform(0.9, 1.8, stations)])
    directions = rng.numpy.normal(size=(stations * rays, 3)) - [0, 0, rng(0, 0.5)]
    hits = scene.cast(np.repeat(origins, rays, 0), directions)
    seen = np.isfinite(hits.distance) & (hits.points[:, 2] < rng.pick([1.8, 2.2, 9, 9]))
    xyz = hits.points[seen] + rng.numpy.normal(0, rng(0.001, 0.01), (seen.sum(), 3))
    if rng.chance(0.15):
        xyz = np.concatenate([xyz, xyz + np.array([0, 0, rng(3.2, 3.8)])])
    rotation = Rotation.from_euler("zxy", [rng(0, 6.3), rng.about(0.03), rng.about(0.03)]).as_matrix()
    xyz = (xyz @ rotation.T * rng(0.92, 1.15)).astype(np.float32)
    return Case("scan", xyz, rotation[:, 2], 0.0, (hits.label[seen] == FLOOR).sum() / max(len(xyz), 1))
