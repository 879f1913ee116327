"""Runs every compiled path once, so that the first real frame is as fast as the rest."""

import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..detector import Detector
from .obstacles import surroundings
from .pipeline import Pipeline
from .placement import Frame
from .settings import Settings


def warm_up(detector: Detector) -> None:
    rng = np.random.default_rng(0)
    xyz = rng.uniform(-1, 1, (6000, 3)).astype(np.float32)
    xyz[np.arange(len(xyz)), rng.integers(3, size=len(xyz))] = 1  # a corner of a room
    cloud = Cloud.of(point_columns(xyz, rng.integers(256, size=xyz.shape, dtype=np.uint8)))
    scores = [found.score for found in detector.detect(cloud.xyz, cloud.rgb, min_score=0).objects]
    pipeline = Pipeline(detector, Settings(min_score=min(scores[:2], default=0.0)))
    pipeline.transforms.add("odom", "sensor", 0, (0, 0, 1, 1, 0, 0, 0), static=True)
    for stamp in range(2):
        placed = pipeline.place(Frame("points", stamp, "sensor", cloud))
        surroundings(placed, pipeline.settings)
        pipeline.process([placed])
