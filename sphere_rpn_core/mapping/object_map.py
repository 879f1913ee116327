"""The lasting map of objects. It owns its lock and its frame, and follows jumps in time and in localization."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from ..classes import Traits, default_traits
from ..errors import InputError
from ..geometry.rigid import transform_points
from ..results import Detections, MovingObject
from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from ..util.choices import MIN_SCORE
from .clock import MapClock, Timing
from .localization import Localization
from .movers import MoverTracker
from .observation import Observation
from .parameters import MapParameters
from .snapshot import MappedObject, Snapshot, same_name
from .storage import MapFiles, StoredMap
from .track import Estimate, Ids, Track
from .tracker import Tracker

_NOTICES_KEPT = 20
_MAX_NAME = 200  # characters


class Update(NamedTuple):
    ids: list[str]  # of the frame's objects; empty strings if it cannot be mapped
    frame: str  # likewise empty
    moving: list[MovingObject]


class ObjectMap:
    """Any thread may call any method."""

    def __init__(self, traits: Mapping[str, Traits], odom_frame: str, map_frame: str) -> None:
        self.frame = ""
        self.files = MapFiles(self._published)
        self._traits = traits
        self._odom_frame = odom_frame
        self._map_frame = map_frame
        self._lock = Lock()
        self._clock = MapClock()
        self._localization = Localization()
        self._ids = Ids()
        self._robot: Array | None = None
        self._notices: deque[str] = deque(maxlen=_NOTICES_KEPT)
        self._reported_classes: set[str] = set()
        self._loaded_classes: set[str] = set()
        self._restarts = 0
        self._start_again()

    def __len__(self) -> int:
        return len(self._tracker.table.confirmed)

    @property
    def revision(self) -> tuple[int, int, int]:
        """Counts the times that the whole map was replaced; that an object came, went or was edited; and any change."""
        return self._restarts, self._tracker.table.revision, self._tracker.table.changes

    @property
    def is_lasting(self) -> bool:
        """Whether its frame outlives this run."""
        return self.frame == self._map_frame

    def update(
        self, posed: PosedFrame, xyz: Array, found: Detections, params: MapParameters, min_score: float = MIN_SCORE
    ) -> Update:
        """`found` labels `xyz`, which may hold more points than the frame, and has the objects from `min_score` on."""
        unmapped = Update([""] * len(found.objects), "", [])
        if posed.to_odom is None:
            return unmapped
        with self._lock:
            if posed.odom_to_map is None and self.is_lasting:
                return unmapped
            is_late = self._follow_time(posed)
            now = self._clock.now
            to_fixed, jump = self._follow_localization(posed, posed.to_odom)
            observation = Observation(posed, xyz, found, to_fixed, self._traits)
            if jump is not None:
                self._tracker.follow_jump(jump, observation, now)
                self._movers.transform(jump)

            size_before = len(self)
            still_ids = self._tracker.update(observation, posed.frame.sensor, now, is_late, min(min_score, MIN_SCORE))
            ids = dict(zip(observation.still, still_ids, strict=True))
            ids |= self._movers.update(observation.movers, now, is_late)
            self._make_room(max(params.max_objects, size_before))
            if not is_late:
                self._robot = observation.robot
            in_order = [str(ids[measurement]) for measurement in observation.measurements]
            return Update(in_order, self.frame, self._movers.objects(now))

    def snapshot(self) -> Snapshot:
        with self._lock:
            self._publish_changes()
            return Snapshot(self.frame, self._reported, self._robot)

    def report_only(self, labels: Collection[str]) -> None:
        """Snapshots hold only these classes, or all if there are none. The others are still mapped and saved."""
        with self._lock:
            self._reported_classes = set(labels)
            self._list_reported()

    def classes(self) -> list[str]:
        """Those of the detector, and any others that a loaded map has brought."""
        return [*self._traits, *self._loaded_classes]

    def take_notices(self) -> list[str]:
        """What the user should be told, each once."""
        with self._lock:
            notices = list(dict.fromkeys(self._notices))
            self._notices.clear()
        return notices

    def require_frame(self) -> None:
        if not self.frame:
            raise InputError(f"there is no object map: no transform has led to {self._odom_frame} or {self._map_frame}")

    def edit(
        self, id_or_name: str, *, name: str | None = None, label: str | None = None, pinned: bool | None = None
    ) -> MappedObject:
        """Changes what is not None. An empty `name` takes the name away; an empty `label` leaves it to the detector."""
        with self._lock:
            track = self._find(id_or_name)
            estimate = track.estimate
            if label and self._traits_of(label).moves:
                raise InputError(f"a {label} moves, and so is never in the map")
            if name is not None:
                estimate = replace(estimate, name=self._checked_name(name.strip(), track))
                self._tracker.succession.release_name(name)
            if label is not None:
                estimate = estimate.with_label(label)
            if pinned is not None:
                estimate = replace(estimate, pinned=pinned)
            self._tracker.table.edit(track, estimate)
            return self._published(estimate)

    def delete(self, id_or_name: str) -> None:
        with self._lock:
            self._tracker.table.remove(self._find(id_or_name))

    def clear(self) -> None:
        with self._lock:
            self._start_again()

    def save(self, path: Path) -> None:
        stored = self.stored()
        if stored.frame != self._map_frame:
            raise InputError(
                f"the objects are in {self.frame or 'no fixed frame'}, which does not outlive this run; "
                f"start a localiser that publishes {self._map_frame}"
            )
        self.files.write(path, stored)

    def export(self, path: Path) -> None:
        """In whichever frame the map is, over a file that is this program's to replace."""
        self.files.write(path, self.stored(), replace_any=True)

    def load(self, path: Path) -> None:
        self.restore(self.files.read(path, self._map_frame))

    def stored(self) -> StoredMap:
        with self._lock:
            estimates = [track.estimate for track in self._tracker.table.confirmed.values()]
            return StoredMap(self.frame, self._ids.upcoming, estimates, self._tracker.succession.named())

    def restore(self, stored: StoredMap) -> None:
        """Replaces the map. The work is done before the lock is taken, so that frames do not wait for it."""
        tracker = Tracker(self._ids, self._traits_of, stored.objects, stored.missing)
        objects = {estimate.id: self._published(estimate) for estimate in stored.objects}
        tracker.table.changed.clear()
        with self._lock:
            self._start_again()
            self.frame = stored.frame
            self._ids.upcoming = max(self._ids.upcoming, stored.next_id)
            self._tracker = tracker
            self._objects: dict[int, MappedObject] = objects
            self._loaded_classes = {estimate.label for estimate in stored.objects}
            self._list_reported()

    def _start_again(self) -> None:
        self._restarts += 1
        self._tracker = Tracker(self._ids, self._traits_of)
        self._movers = MoverTracker(self._ids)
        self._objects = {}
        self._reported: list[MappedObject] = []

    def _follow_time(self, posed: PosedFrame) -> bool:
        """Returns whether the frame is late."""
        timing = self._clock.advance(posed.frame.sensor, posed.frame.stamp)
        if timing is Timing.RESTARTED:
            self._localization = Localization()
            if self.frame == self._odom_frame:  # odometry starts again with the clock
                self._notices.append(f"time has jumped back, so the object map in {self.frame} starts again")
                self._start_again()
        return timing is Timing.LATE

    def _follow_localization(self, posed: PosedFrame, to_odom: Array) -> tuple[Array, Array | None]:
        """The transform from the cloud into the map's frame, and a jump that the localizer has just made."""
        if posed.odom_to_map is None:
            self.frame = self._odom_frame
            return to_odom, None
        if not self.is_lasting:
            self.frame = self._map_frame
            self._tracker.transform(posed.odom_to_map)
            self._movers.transform(posed.odom_to_map)
        sensor_in_odom = transform_points(to_odom, posed.sensor_origin)
        jump = self._localization.follow(posed.odom_to_map, sensor_in_odom, self._clock.now)
        return self._localization.odom_to_map @ to_odom, jump

    def _make_room(self, limit: int) -> None:
        if len(self) > limit:
            self._notices.append("the object map is full, so it forgets what it saw longest ago; raise max_objects")
            self._tracker.forget_oldest(len(self) - limit)

    def _find(self, id_or_name: str) -> Track:
        wanted = id_or_name.strip()
        for number, track in self._tracker.table.confirmed.items():
            if str(number) == wanted or (track.estimate.name and same_name(track.estimate.name, wanted)):
                return track
        raise InputError(f"the map has no object with the id or name {wanted[:_MAX_NAME]!r}")

    def _checked_name(self, name: str, track: Track) -> str:
        if len(name) > _MAX_NAME:
            raise InputError(f"a name may have up to {_MAX_NAME} characters")
        if name.isdecimal():
            raise InputError(f"the name {name!r} would be taken for an id; add a word to it")
        for other in self._tracker.table.confirmed.values():
            if other is not track and other.estimate.name and same_name(other.estimate.name, name):
                raise InputError(f"object {other.estimate.id} has the name {other.estimate.name!r} already")
        return name

    def _publish_changes(self) -> None:
        table = self._tracker.table
        if not table.changed:
            return
        for number in sorted(table.changed):
            if number in table.confirmed:
                self._objects[number] = self._published(table.confirmed[number].estimate)
            else:
                self._objects.pop(number, None)
        table.changed.clear()
        self._list_reported()

    def _list_reported(self) -> None:
        self._reported = list(self._objects.values())
        if self._reported_classes:
            self._reported = [mapped for mapped in self._reported if mapped.label in self._reported_classes]

    def _published(self, estimate: Estimate) -> MappedObject:
        return estimate.published(self._traits_of(estimate.label))

    def _traits_of(self, label: str) -> Traits:
        """A loaded map may have classes that these weights lack."""
        return self._traits.get(label) or default_traits(label)
