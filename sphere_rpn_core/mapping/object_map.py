"""The lasting map of objects. It owns its lock and its frame, and follows jumps in time and in localisation."""

from collections.abc import Mapping
from pathlib import Path
from threading import Lock

import numpy as np

from ..classes import Traits, default_traits
from ..errors import InputError
from ..results import Detections
from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from ..util.time import jumped_back
from .association import Tracks
from .observation import Observation
from .parameters import MapParameters
from .snapshot import MappedObject, Snapshot
from .storage import load_map, save_map
from .track import Track


class ObjectMap:
    """Any thread may call any method."""

    def __init__(self, traits: Mapping[str, Traits], odom_frame: str, map_frame: str) -> None:
        self._traits = traits
        self._odom_frame = odom_frame
        self._map_frame = map_frame
        self._lock = Lock()
        self._tracks = Tracks()
        self._robot: Array | None = None
        self._last_stamps: dict[str, int] = {}  # by sensor
        self._correction: tuple[int, Array] | None = None  # the newest stamp, and odom to map then
        self.frame = ""

    def __len__(self) -> int:
        """Counts the objects that are not yet confirmed too."""
        return len(self._tracks.tracks)

    def update(self, posed: PosedFrame, xyz: Array, found: Detections, params: MapParameters) -> list[str]:
        """Returns the id of each object that was found in `xyz`, or empty strings if the frame cannot be mapped."""
        unmapped = [""] * len(found.objects)
        if posed.to_fixed is None:
            return unmapped
        observation = Observation.of(posed, xyz, found)
        with self._lock:
            self._follow_time(posed.frame.sensor, observation.stamp)
            if not self._follow_localization(posed.odom_to_map, observation):
                return unmapped
            self._robot = observation.robot
            return [str(number) for number in self._tracks.update(observation, params.max_objects)]

    def snapshot(self) -> Snapshot:
        with self._lock:
            return Snapshot(self.frame, [self._copied(track) for track in self._tracks.confirmed()], self._robot)

    def clear(self) -> None:
        with self._lock:
            self._tracks.clear()

    def save(self, path: Path, in_any_frame: bool = False) -> None:
        with self._lock:
            if self.frame != self._map_frame and not in_any_frame:
                raise InputError(
                    f"the objects are in {self.frame or 'no fixed frame'}, which does not outlive this run; "
                    f"start a localiser that publishes {self._map_frame}"
                )
            save_map(path, self.frame, self._tracks)

    def load(self, path: Path) -> None:
        frame, tracks = load_map(path)
        if frame != self._map_frame:
            raise InputError(f"{path} is in the frame {frame}, and map_frame is {self._map_frame}")
        with self._lock:
            self.frame = frame
            self._tracks = tracks

    def require_frame(self) -> None:
        if not self.frame:
            raise InputError(f"there is no object map: no transform has led to {self._odom_frame} or {self._map_frame}")

    def _follow_time(self, sensor: str, stamp: int) -> None:
        if jumped_back(stamp, self._last_stamps.get(sensor, 0)):
            self._last_stamps.clear()
            self._correction = None
            if self.frame == self._odom_frame:  # odometry starts again with the clock
                self._tracks.clear()
        self._last_stamps[sensor] = stamp

    def _follow_localization(self, odom_to_map: Array | None, observation: Observation) -> bool:
        """False if the map is in another frame than the observation."""
        if odom_to_map is None:
            self.frame = self.frame or self._odom_frame
            return self.frame == self._odom_frame
        if self.frame != self._map_frame:
            self.frame = self._map_frame
            self._tracks.transform(odom_to_map)
        last_stamp, last = self._correction or (observation.stamp, odom_to_map)
        if last_stamp <= observation.stamp:
            if not np.array_equal(odom_to_map, last):
                self._tracks.note_correction(odom_to_map @ np.linalg.inv(last), observation)
            self._correction = observation.stamp, odom_to_map
        return True

    def _copied(self, track: Track) -> MappedObject:
        return MappedObject(
            id=track.id,
            label=track.label,
            traits=self._traits.get(track.label) or default_traits(track.label),
            score=track.score,
            box=track.surface.box,
            points=track.surface.points,
            floor=track.floor,
            settled=track.settled,
            views=tuple(track.views.values()),
        )
