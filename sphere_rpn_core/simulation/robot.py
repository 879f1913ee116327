"""A simulated robot that drives the pipeline frame by frame, for tests and benchmarks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..cloud.pointcloud2 import packed_color
from ..data.sample import Sample
from ..detector import Detector
from ..geometry.rigid import planar_pose, pose_values
from ..pipeline.pipeline import Pipeline
from ..pipeline.settings import Settings
from ..sensors.frame import DetectedFrame, Frame, PosedFrame
from ..util.arrays import Array
from ..util.time import SECOND
from .tour import SimulatedFrame
from .truth_detector import TruthDetector

Link = tuple[str, str, Array]  # a parent frame, its child, and the child's (4, 4) pose


class SimulatedRobot:
    def __init__(self, detector: Detector | None = None, rate: float = 5, **settings: Any) -> None:
        """Without a `detector` it sees the samples' own labels. `rate` is in frames a second."""
        self.pipeline = Pipeline(detector or TruthDetector(), Settings(**settings))
        self.stamp = 100 * SECOND
        self._period = round(SECOND / rate)

    def pose(self, sample: Sample, links: Iterable[Link], camera: str = "camera") -> PosedFrame:
        """The next frame, after its transforms have arrived. `links` lead down to `camera`."""
        self.stamp += self._period
        for parent, child, matrix in links:
            self.pipeline.transforms.add(parent, child, self.stamp, pose_values(matrix))
        if isinstance(self.pipeline.detector, TruthDetector):
            self.pipeline.detector.show(sample)
        columns = point_columns(sample.xyz, None)
        if sample.rgb is not None:
            columns["rgb"] = packed_color(sample.rgb)
        frame = Frame(camera, self.stamp, camera, Cloud.of(columns, 1))
        return self.pipeline.poses.pose(frame, self.pipeline.settings)

    def see(
        self, sample: Sample, pose: Array, correction: Array | None = None, times: int = 1, camera: str = "camera"
    ) -> DetectedFrame:
        """`pose` is the camera's in odom, and `correction` a localiser's transform from odom to map."""
        base = planar_pose(pose[0, 3], pose[1, 3], np.arctan2(pose[1, 2], pose[0, 2]))
        links = [("odom", "base_footprint", base), ("base_footprint", camera, np.linalg.inv(base) @ pose)]
        if correction is not None:
            links.append(("map", "odom", correction))
        for _ in range(times):
            [result] = self.pipeline.process([self.pose(sample, links, camera)])
        return result

    def follow(self, frames: Iterable[SimulatedFrame]) -> None:
        for frame in frames:
            self.see(frame.sample, frame.odometry @ frame.mount, frame.correction)

    def objects(self) -> dict[int, tuple[str, Array]]:
        """The class and the center of each mapped object, by id."""
        return {mapped.id: (mapped.label, mapped.box.center) for mapped in self.pipeline.map.snapshot().objects}
