"""frames -> detections -> object map. The node and bag replay both run this, so their results agree."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..classes import known_class
from ..detector import Detector, Request
from ..errors import InputError
from ..results import Detections
from .approach import Approach, approach
from .fusion import Fusion
from .keepout import Keepout, keepout, margins_from
from .map_file import load_map, save_map
from .object_map import ObjectMap
from .obstacles import BLIND_BELOW
from .placement import Frame, Placed, Placer
from .settings import Settings, listed
from .sight import Sight
from .track import Track
from .transforms import SECOND, Transforms

_JUMP_BACK = SECOND // 2
_AROUND = 8.0  # metres within which other objects can be in the way of an approach


@dataclass(frozen=True)
class Result:
    placed: Placed
    found: Detections
    ids: list[str]  # of its objects in the map; empty strings without a fixed frame
    seconds: float  # that the detector took for its batch

    @property
    def blind(self) -> bool:
        return not self.found.objects and np.count_nonzero(self.found.semantic >= 0) < BLIND_BELOW


class Snapshot(NamedTuple):
    """The confirmed part of the object map, as a copy that later frames do not change."""

    frame: str
    tracks: list[Track]
    robot: Array | None


class Pipeline:
    """One thread may call `process` while another calls the rest."""

    def __init__(self, detector: Detector, settings: Settings, transforms: Transforms | None = None) -> None:
        self.detector, self.transforms = detector, transforms or Transforms()
        self.placer = Placer(self.transforms)
        self._lock = Lock()  # held while the map is read or changed
        self.map = ObjectMap()
        self.robot: Array | None = None  # its position in the map's frame
        self.configure(settings)
        self._fusions: dict[str, Fusion] = defaultdict(Fusion)
        self._next_due: dict[str, int] = {}
        self._last_stamp: dict[str, int] = {}
        self._odom_to_map: tuple[int, Array] | None = None

    def configure(self, settings: Settings) -> None:
        """Takes all of the settings, or raises InputError and takes none."""
        known = self.detector.object_classes
        wanted = {known_class(name, known) for name in listed(settings.classes)} or set(known)
        named = (*known, "chair") if settings.keepout_margins == Settings.keepout_margins else known
        self._margins = margins_from(settings.keepout_margins, named)
        self.settings, self._wanted = settings, wanted

    def place(self, frame: Frame) -> Placed:
        return self.placer.place(frame, self.settings)

    def is_due(self, frame: Frame) -> bool:
        """Applies `max_rate`, by the clouds' stamps."""
        if not self.settings.max_rate:
            return True
        period, due = int(SECOND / self.settings.max_rate), self._next_due.get(frame.sensor, 0)
        if due - period < frame.stamp < due - period // 20:
            return False
        self._next_due[frame.sensor] = (due if abs(frame.stamp - due) < period else frame.stamp) + period
        return True

    def process(self, batch: Sequence[Placed]) -> list[Result]:
        settings, batch = self.settings, [self._right_way_up(placed) for placed in batch]
        clouds = [self._fusions[placed.frame.sensor].fuse(placed, settings.fuse_frames) for placed in batch]
        requests = [Request(*cloud, level=placed.level) for cloud, placed in zip(clouds, batch, strict=True)]
        started, results = time.perf_counter(), []
        detected, seconds = self.detector.detect_batch(requests, settings.min_score), time.perf_counter() - started
        for placed, request, fused in zip(batch, requests, detected, strict=True):
            found, size = self._asked_for(fused, placed.eye), len(placed.frame.cloud)
            ids = self._remember(placed, np.asarray(request.xyz), found)
            own = replace(found, instance=found.instance[:size], semantic=found.semantic[:size])
            results.append(Result(placed, own, ids, seconds))
        return results

    def _asked_for(self, found: Detections, eye: Array) -> Detections:
        reach = self.settings.max_range or np.inf
        asked = [o.label in self._wanted and np.linalg.norm(o.center - eye) <= reach for o in found.objects]
        return found.keeping([index for index, keep in enumerate(asked) if keep])

    def _right_way_up(self, placed: Placed) -> Placed:
        if not placed.rivals:
            return placed
        level = self.detector.likeliest(placed.rivals, placed.frame.cloud.xyz, placed.frame.cloud.rgb)
        self.placer.ups.setdefault(placed.frame.sensor, []).append(level.rotation[2])
        return replace(placed, level=level)

    def _remember(self, placed: Placed, xyz: Array, found: Detections) -> list[str]:
        to_fixed = placed.to_fixed
        if to_fixed is not None:
            sight = Sight.of(placed, xyz, found)
            with self._lock:
                if self._follow_fixed_frame(placed, sight):
                    base = placed.to_base
                    self.robot = sight.eye if base is None else (to_fixed @ np.linalg.inv(base))[:3, 3]
                    return [str(number) for number in self.map.update(sight, self.settings.max_objects)]
        return [""] * len(found.objects)

    def _follow_fixed_frame(self, placed: Placed, sight: Sight) -> bool:
        """Brings the map up to date with jumps in time and in localisation. False if it is in another frame."""
        odom, sensor, correction = self.settings.odom_frame, placed.frame.sensor, placed.odom_to_map
        if sight.stamp < self._last_stamp.get(sensor, 0) - _JUMP_BACK:
            self._last_stamp.clear()
            self._odom_to_map = None
            if self.map.frame == odom:  # odometry starts again with the clock
                self.map.clear()
        self._last_stamp[sensor] = sight.stamp
        if correction is None:
            self.map.frame = self.map.frame or odom
            return self.map.frame == odom
        if self.map.frame != self.settings.map_frame:
            self.map.carry_over(self.settings.map_frame, correction)
        if self._odom_to_map is None or self._odom_to_map[0] <= sight.stamp:
            if self._odom_to_map is not None and not np.array_equal(correction, self._odom_to_map[1]):
                self.map.note_correction(correction @ np.linalg.inv(self._odom_to_map[1]), sight.eye, sight.stamp)
            self._odom_to_map = sight.stamp, correction
        return True

    # What is asked of the map

    @property
    def _turning_radius(self) -> float:
        return float(np.hypot(self.settings.robot_radius, self.settings.robot_length / 2))

    def snapshot(self) -> Snapshot:
        with self._lock:
            tracks = [replace(track, evidence=dict(track.evidence)) for track in self.map.confirmed()]
            return Snapshot(self.map.frame, tracks, self.robot)

    def clear(self) -> None:
        with self._lock:
            self.map.clear()

    def keepout(self, snapshot: Snapshot) -> Keepout:
        return keepout(snapshot.tracks, self._margins, snapshot.robot, self._turning_radius)

    def find(self, label: str, max_distance: float) -> list[tuple[Track, float, Approach]]:
        """Objects with their distance from the robot, nearest first. No label means any, and a distance of 0 too."""
        label = label and known_class(label, self.detector.object_classes)
        if not self.map.frame:
            frames = f"{self.settings.odom_frame} or {self.settings.map_frame}"
            raise InputError(f"there is no object map: no transform has led to {frames}")
        tracks, robot = self.snapshot().tracks, np.zeros(3) if self.robot is None else self.robot
        found = []
        for track in tracks:
            centre = track.shape.box.center
            distance = float(np.linalg.norm((centre - robot)[:2]))
            if label in ("", track.label) and distance <= (max_distance or np.inf):
                around = [other for other in tracks if np.abs(other.shape.box.center - centre).max() < _AROUND]
                found.append((track, distance, approach(track, around, self.robot, self._turning_radius)))
        return sorted(found, key=lambda each: each[1])

    def save(self, path: Path) -> None:
        with self._lock:
            if self.map.frame != self.settings.map_frame:
                raise InputError(
                    f"the objects are in {self.map.frame or 'no fixed frame'}, which does not outlive this run; "
                    f"start a localiser that publishes {self.settings.map_frame}"
                )
            save_map(path, self.map)

    def load(self, path: Path) -> None:
        loaded = load_map(path)
        if loaded.frame != self.settings.map_frame:
            raise InputError(f"{path} is in the frame {loaded.frame}, and map_frame is {self.settings.map_frame}")
        with self._lock:
            self.map = loaded
