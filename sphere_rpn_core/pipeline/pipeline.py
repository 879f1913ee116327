"""posed frames -> detections -> object map. The node and bag replay both run this, so their results agree."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..classes import known_class
from ..detector import Detector, Request
from ..mapping.object_map import ObjectMap
from ..navigation.navigator import Navigator
from ..results import Detections
from ..sensors.accumulation import Accumulator
from ..sensors.frame import DetectedFrame, PosedFrame
from ..sensors.ground import GroundTracker
from ..sensors.pose_lookup import PoseLookup
from ..sensors.tf_buffer import TransformBuffer
from ..util.arrays import Array
from ..util.text import split_csv
from ..vision.picture import picture_of
from .settings import Settings


class UnmappedFrame(NamedTuple):
    posed: PosedFrame
    xyz: Array  # (N, 3) what the detector saw: the frame's own points, and then any accumulated ones
    found: Detections
    seconds: float


class Pipeline:
    """One thread may call `process` while another uses `poses`, `map` and `navigator`."""

    def __init__(self, detector: Detector, settings: Settings, transforms: TransformBuffer | None = None) -> None:
        self.detector = detector
        self.transforms = transforms or TransformBuffer()
        self._ground = GroundTracker()
        self.poses = PoseLookup(self.transforms, self._ground)
        self.map = ObjectMap(detector.traits, settings.odom_frame, settings.map_frame)
        self.navigator = Navigator(detector.object_classes, settings.map_frame)
        self._accumulators: dict[str, Accumulator] = defaultdict(Accumulator)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Takes all of the settings, or raises InputError and takes none."""
        classes = self.detector.object_classes
        wanted = {known_class(name, classes) for name in split_csv(settings.classes)}
        self.navigator.configure(settings)
        self._wanted_classes = wanted or set(classes)
        self.map.report_only(wanted)
        self.settings = settings

    def process(self, batch: Sequence[PosedFrame]) -> list[DetectedFrame]:
        return [self.integrate(unmapped) for unmapped in self.detect(batch)]

    def detect(self, batch: Sequence[PosedFrame]) -> list[UnmappedFrame]:
        """The first half of `process`. Another thread may `integrate` earlier frames meanwhile."""
        settings = self.settings
        batch = [self._with_up_selected(posed) for posed in batch]
        requests = [self._request(posed, settings) for posed in batch]

        started = time.perf_counter()
        detections = self.detector.detect_batch(requests, settings.min_score)
        seconds = time.perf_counter() - started

        return [
            UnmappedFrame(posed, np.asarray(request.xyz), found, seconds)
            for posed, request, found in zip(batch, requests, detections, strict=True)
        ]

    def integrate(self, unmapped: UnmappedFrame) -> DetectedFrame:
        settings = self.settings
        posed, xyz, found, seconds = unmapped
        update = self.map.update(posed, xyz, found, settings, settings.min_score)
        kept = self._wanted(found, posed, settings)  # the map gets everything, so that a filter erases nothing
        return DetectedFrame(
            posed=posed,
            found=found.of_first_points(len(posed.frame.cloud)).keeping(kept),
            ids=[update.ids[index] for index in kept],
            seconds=seconds,
            fixed_frame=update.frame,
            moving=[moving for moving in update.moving if moving.label in self._wanted_classes],
        )

    def _with_up_selected(self, posed: PosedFrame) -> PosedFrame:
        if not posed.hypotheses:
            return posed
        cloud = posed.frame.cloud
        selected = self.detector.select_gravity_frame(posed.hypotheses, cloud.xyz, cloud.rgb)
        self._ground.vote(posed.frame, selected.up)
        return replace(posed, gravity_frame=selected)

    def _request(self, posed: PosedFrame, settings: Settings) -> Request:
        xyz, rgb = self._accumulators[posed.frame.sensor].accumulate(posed, settings.fuse_frames)
        picture = posed.frame.picture
        if picture is None and settings.fuse_frames > 1:  # the earlier frames were seen from elsewhere
            picture = picture_of(posed.frame.cloud.xyz, posed.frame.cloud.rgb, posed.gravity_frame)
        return Request(xyz, rgb, gravity_frame=posed.gravity_frame, picture=picture)

    def _wanted(self, found: Detections, posed: PosedFrame, settings: Settings) -> list[int]:
        max_range = settings.max_range or np.inf
        origin = posed.sensor_origin
        return [
            index
            for index, detected in enumerate(found.objects)
            if detected.label in self._wanted_classes and np.linalg.norm(detected.center - origin) <= max_range
        ]
