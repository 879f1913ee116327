"""The floor under a robot. Its frame keeps one height over the floor, and its sensor's mount one error."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ..cloud.floor import Floor, choose_floor, fit_floor
from ..cloud.floor_scores import score_floors
from ..cloud.gravity import FloorSource
from ..cloud.surfaces import Surfaces
from ..cloud.vertical import refined_up
from ..util.arrays import Array
from ..util.time import SECOND

_MAX_MOUNT_ERROR = 0.13  # metres, and...
_MAX_MOUNT_TILT = np.radians(10)  # ...the angle, by which transforms may be wrong
_USUAL_BASE_HEIGHT = 0.35  # metres up to which a robot's frame is over the floor: an axle, or the middle of its body
_MAX_BASE_HEIGHT = 0.7  # a frame that is higher is carried or flies
_UNUSUAL = 4.0  # log-odds against a height between the two, or over them
_IMPOSSIBLE = 60.0
_LEVEL_COSINE = 0.98
_MIN_STEP = 0.08  # metres
_MIN_STEP_AREA = 0.3  # square metres
_MAX_SWAY = 0.05  # metres, and...
_MAX_SWAY_TILT = np.radians(2.5)  # ...the angle, by which a frame's floor may differ from the remembered one

# A robot that stands at the top of a step must not come to believe in the lower level, so it measures as it moves.
_FIRST_MEASUREMENTS = 5
_MEASUREMENTS_KEPT = 101
_MEASURE_AFTER = 0.2  # metres of travel, or without odometry...
_MEASURE_EVERY = 2 * SECOND


class RobotPose(NamedTuple):
    """What transforms say, in the cloud's coordinates."""

    up: Array  # (3,)
    base: Array  # (3,) the origin of the robot's frame
    base_on_floor: bool  # by its definition
    place: Array | None  # (3,) of the robot in odometry's frame
    stamp: int


class Mount:
    def __init__(self) -> None:
        self._measurements: deque[Array] = deque(maxlen=_MEASUREMENTS_KEPT)
        self._median = np.zeros(4)  # of them: the floor's normal less the transforms' up, and the base's height
        self._measured_at: RobotPose | None = None

    def locate(self, surfaces: Surfaces, robot: RobotPose) -> tuple[Floor, FloorSource] | None:
        """None if the cloud shows that the robot's frame is nowhere near the floor."""
        base = robot.base - surfaces.origin
        if self._is_due(robot):
            floor = _measure(surfaces, robot, base)
            base_height = float(base @ floor.up) - floor.height
            is_near_floor = base_height < (_MAX_BASE_HEIGHT if floor.seen else _USUAL_BASE_HEIGHT)
            if not (is_near_floor or self._measurements or robot.base_on_floor):
                return None
            if floor.seen and is_near_floor and _is_level(surfaces, floor.up, robot.up):
                self._measurements.append(np.append(floor.up - robot.up, base_height))
                self._median = self._typical_measurement()
                self._measured_at = robot

        up = robot.up + self._median[:3]
        up /= np.linalg.norm(up)
        expected = Floor(up, base @ up - self._median[3], seen=False)
        if not self._measurements:
            return expected, FloorSource.TRANSFORMS
        plane = fit_floor(surfaces, up, expected.height, may_tilt=True, flat_only=True)
        if plane is None or abs(plane.height - expected.height) > _MAX_SWAY or _angle(plane.up, up) > _MAX_SWAY_TILT:
            return expected, FloorSource.MEMORY
        return plane, FloorSource.CLOUD

    def _typical_measurement(self) -> Array:
        """The one nearest to the medians, since a tilt and a height belong together. Of two, the higher floor."""
        measurements = np.array(self._measurements)
        medians = np.quantile(measurements, 0.5, axis=0, method="lower")
        return np.asarray(measurements[np.abs(measurements - medians).sum(1).argmin()])

    def _is_due(self, robot: RobotPose) -> bool:
        last = self._measured_at
        if last is None or len(self._measurements) < _FIRST_MEASUREMENTS:
            return True
        if robot.place is None or last.place is None:
            return abs(robot.stamp - last.stamp) > _MEASURE_EVERY
        return bool(np.linalg.norm(robot.place - last.place) > _MEASURE_AFTER)


def _measure(surfaces: Surfaces, robot: RobotPose, base: Array) -> Floor:
    """From this cloud alone. No floor is over the robot's frame, so a table top never is one."""
    up = refined_up(surfaces, robot.up)
    if _angle(up, robot.up) > _MAX_MOUNT_TILT:
        up = robot.up
    scores = score_floors(surfaces, up[None])[0]
    base_heights: Array = base @ up - scores.heights
    if robot.base_on_floor:
        prior = np.where(np.abs(base_heights) < _MAX_MOUNT_ERROR, 0, -_IMPOSSIBLE)
    else:
        prior = np.select(
            [base_heights < -_MAX_MOUNT_ERROR, base_heights > _USUAL_BASE_HEIGHT], [-_IMPOSSIBLE, -_UNUSUAL]
        )
    floor = choose_floor(surfaces, scores, prior)
    floor = _top_of_step(surfaces, floor, base) or floor
    base_height = base @ floor.up - floor.height
    is_possible = -_MAX_MOUNT_ERROR < base_height < (_MAX_MOUNT_ERROR if robot.base_on_floor else np.inf)
    return floor._replace(seen=floor.seen and bool(is_possible))


def _top_of_step(surfaces: Surfaces, floor: Floor, base: Array) -> Floor | None:
    """A level between `floor` and the robot's frame that comes nearer to the robot: it stands on that one."""
    surfels = surfaces.surfels
    is_level = np.abs(surfels.normal @ floor.up) > _LEVEL_COSINE
    heights = surfels.center @ floor.up
    upper = is_level & (heights > floor.height + _MIN_STEP) & (heights < base @ floor.up + _MAX_SWAY)
    if surfels.area[upper].sum() < _MIN_STEP_AREA:
        return None
    distances = np.linalg.norm(surfels.center - base, axis=1)
    lower = is_level & (np.abs(heights - floor.height) < _MIN_STEP)
    if distances[lower].min(initial=np.inf) < distances[upper].min():
        return None
    return fit_floor(surfaces, floor.up, float(np.median(heights[upper])), may_tilt=True, flat_only=True)


def _is_level(surfaces: Surfaces, normal: Array, up: Array) -> bool:
    """Whether a plane's tilt against the transforms' `up` is the mount's error. Unlike a ramp, it tilts walls."""
    tilt = _angle(normal, up)
    if not _MAX_SWAY_TILT < tilt < _MAX_MOUNT_TILT:
        return bool(tilt < _MAX_MOUNT_TILT)
    surfels = surfaces.surfels
    leans = np.minimum(np.abs(surfels.normal @ np.array([normal, up]).T), _MAX_MOUNT_TILT)
    against_plane, against_transforms = surfels.points @ leans
    return bool(against_plane <= against_transforms)


def _angle(first: Array, second: Array) -> float:
    return float(np.arccos(min(float(first @ second), 1)))
