"""The outputs for navigation, under the present parameters."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..geometry.downsample import voxel_downsample
from ..geometry.rigid import transform_points
from ..mapping.localization import is_jump
from ..mapping.snapshot import MappedObject, Snapshot
from ..sensors.frame import PosedFrame
from ..util.arrays import Array
from .approach import Approach, approach, search_radius
from .free_space import FreeSpace
from .keepout import Extent, Keepout, KeepoutMask, margins_from
from .memory import ObstacleMemory
from .obstacles import Obstacles, find_obstacles
from .parameters import NavigationParameters
from .scan import VOXEL, is_on_body

MAX_POINTS = 21_000  # of 12 bytes each: under 256 kB
_COARSER = 1.3  # times the voxel's side, until a cloud is within MAX_POINTS
_DROP_HEIGHT = 0.2  # metres over the ground at which a drop is marked, so that Nav2's usual height limits keep it
_NOTHING_SEEN = FreeSpace()


class Surroundings(NamedTuple):
    """(N, 3) float32 in the cloud's coordinates."""

    obstacles: Array
    clearing: Array  # everything in sight that is not under the ground, for rays to end on


class Navigator:
    """One thread may call `surroundings` while others call the rest; it never waits for them."""

    def __init__(self, object_classes: Sequence[str], map_frame: str) -> None:
        self._map_frame = map_frame
        self._classes = object_classes
        self._memory = ObstacleMemory()
        self._free_space = FreeSpace()
        self._is_localized = False  # whether `_free_space` is in the map's frame, and not in odometry's
        self._correction = np.eye(4)  # from odom to map, when it was last added to
        self._static_map: tuple[str, Extent] | None = None  # with its frame
        self._discs: tuple[Sequence[MappedObject], Array] = ([], np.empty((0, 3)))
        self._mask_lock = Lock()
        self._mask_settings: tuple[Any, ...] = ()
        self.configure(NavigationParameters())

    def configure(self, params: NavigationParameters) -> None:
        """Takes all of the parameters, or raises InputError and takes none."""
        is_default = params.keepout_margins == NavigationParameters.keepout_margins
        # The default may name a class that a user's weights lack.
        self._margins = margins_from(params.keepout_margins, None if is_default else self._classes)
        self._params = params

    def set_static_map(self, message: Any) -> None:
        """From a nav_msgs/OccupancyGrid. Nav2 refreshes a keepout mask whole only if it has this map's extent."""
        info = message.info
        if info.width and info.height and info.resolution > 0:
            origin = info.origin.position
            extent = Extent((origin.x, origin.y), info.resolution, (info.height, info.width))
            self._static_map = message.header.frame_id.lstrip("/"), extent

    def surroundings(self, posed: PosedFrame) -> Surroundings | None:
        """None if the sensor is blind, since an empty cloud would claim free space."""
        found = find_obstacles(posed, self._params)
        if found is None:
            return None
        standing, drops = self._with_remembered(found, posed)
        in_the_way = np.concatenate([drops + [0, 0, _DROP_HEIGHT], standing])  # noqa: RUF005
        self._record_free_space(found, in_the_way, posed)
        to_cloud = found.scan.to_cloud
        clearing = found.scan.points.compress(found.ends_ray, axis=0)
        return Surroundings(_as_cloud(in_the_way, to_cloud), _as_cloud(clearing, to_cloud))

    def keepout(self, snapshot: Snapshot) -> Keepout:
        """The same object for as long as the mask is the same."""
        frame, extent = self._static_map or ("", None)
        settings = (self._margins, self._params.turning_radius, snapshot.frame)
        with self._mask_lock:
            if settings != self._mask_settings:
                self._mask = KeepoutMask(self._margins, self._params.turning_radius)
                self._mask_settings = settings
            return self._mask.update(snapshot.objects, snapshot.robot, extent if frame == snapshot.frame else None)

    def approach(self, target: MappedObject, snapshot: Snapshot) -> Approach:
        radius = self._params.turning_radius
        others = self._within(snapshot.objects, target.box.center, search_radius(target, radius))
        is_same_frame = self._is_localized == (snapshot.frame == self._map_frame)
        return approach(target, others, self._free_space if is_same_frame else _NOTHING_SEEN, snapshot.robot, radius)

    def _with_remembered(self, found: Obstacles, posed: PosedFrame) -> tuple[Array, Array]:
        if posed.to_odom is None or not self._params.obstacle_memory:
            return found.standing, found.drops
        to_cloud = found.scan.to_cloud
        standing, drops = self._memory.update(found, posed.to_odom @ to_cloud, posed.frame.sensor, posed.frame.stamp)
        standing, drops = (self._in_range(points, posed, to_cloud) for points in (standing, drops))
        return np.concatenate([found.standing, standing]), np.concatenate([found.drops, drops])

    def _in_range(self, points: Array, posed: PosedFrame, to_cloud: Array) -> Array:
        radius = min(self._params.obstacle_range, self._params.obstacle_memory)
        keep = points[:, 0] ** 2 + points[:, 1] ** 2 < radius**2
        if posed.to_base is not None:  # a point under the robot would stop it for good
            keep &= ~is_on_body(transform_points(posed.to_base @ to_cloud, points), self._params)
        return points.compress(keep, axis=0)

    def _record_free_space(self, found: Obstacles, in_the_way: Array, posed: PosedFrame) -> None:
        if posed.to_fixed is None or posed.to_odom is None or (self._is_localized and posed.odom_to_map is None):
            return
        if posed.odom_to_map is not None:
            if is_jump(self._correction, posed.odom_to_map, posed.to_odom[:3, 3]):
                self._free_space = FreeSpace()
            self._correction = posed.odom_to_map
            self._is_localized = True
        to_fixed = posed.to_fixed @ found.scan.to_cloud
        self._free_space.record(found.terrain.seen, in_the_way, to_fixed, self._params.obstacle_range)

    def _within(self, objects: Sequence[MappedObject], center: Array, radius: float) -> list[MappedObject]:
        known, discs = self._discs
        if objects is not known:
            discs = np.array([mapped.box.center for mapped in objects]).reshape(-1, 3)
            discs[:, 2] = [mapped.box.size[0] for mapped in objects]  # the longer side, so more than its radius
            self._discs = objects, discs
        near = (discs[:, 0] - center[0]) ** 2 + (discs[:, 1] - center[1]) ** 2 < (radius + discs[:, 2]) ** 2
        return [objects[row] for row in np.flatnonzero(near).tolist()]


def _as_cloud(points: Array, to_cloud: Array) -> Array:
    size = VOXEL
    while len(points) > MAX_POINTS:
        size *= _COARSER
        points = voxel_downsample(points, size, len(points))
    return transform_points(to_cloud, points).astype(np.float32)
