"""Runs every compiled path once, so that the first real frame is as fast as the rest."""

import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..cloud.depth_image import back_project
from ..cloud.lens import Lens
from ..cloud.rvl import decode_rvl
from ..detector import Detector, Request
from ..geometry.rigid import planar_pose
from ..mapping.warm_up import warm_up_map
from ..navigation.warm_up import warm_up_navigation
from ..sensors.frame import Frame
from ..sensors.registration import register
from .pipeline import Pipeline
from .settings import Settings

_POINTS = 6000


def warm_up(detector: Detector) -> None:
    cloud = _corner_of_a_room()
    scores = [found.score for found in detector.detect(cloud.xyz, cloud.rgb, min_score=0).objects]
    settings = Settings(min_score=min(scores[:2], default=0.0))  # so that two objects reach the map
    pipeline = Pipeline(detector, settings)
    pipeline.transforms.add("odom", "sensor", 0, (0, 0, 1, 1, 0, 0, 0), static=True)
    for stamp in range(2):
        posed = pipeline.poses.pose(Frame("points", stamp, "sensor", cloud), settings)
        pipeline.process([posed])
    warm_up_map()
    warm_up_navigation()
    _warm_up_images()
    _warm_up_pictures(detector)


def _warm_up_images() -> None:
    lens = Lens(width=2, height=2, fx=1, fy=1, cx=0, cy=0)
    xyz = back_project(np.ones((2, 2), np.float32), lens)
    register(xyz, lens, np.zeros((2, 2, 3), np.uint8), lens, planar_pose(x=0.1))
    decode_rvl(np.zeros(8, np.uint8))


def _warm_up_pictures(detector: Detector) -> None:
    """With a wall that has holes: organised, and then not."""
    lens = Lens(width=80, height=60, fx=80, fy=80, cx=40, cy=30)
    xyz = back_project(np.full((60, 80), 2, np.float32), lens).reshape(-1, 3)
    rgb = np.random.default_rng(0).integers(256, size=xyz.shape, dtype=np.uint8)
    xyz[:200] = np.nan
    rgb[:200] = 0
    detector.detect_batch([Request(xyz, rgb, "optical"), Request(xyz[::-1], rgb[::-1], "optical")])


def _corner_of_a_room() -> Cloud:
    rng = np.random.default_rng(0)
    xyz = rng.uniform(-1, 1, (_POINTS, 3)).astype(np.float32)
    xyz[np.arange(_POINTS), rng.integers(3, size=_POINTS)] = 1
    return Cloud.of(point_columns(xyz, rng.integers(256, size=xyz.shape, dtype=np.uint8)))
