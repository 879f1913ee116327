"""Where up and the floor are for a live sensor, from its transforms where it has them and from its clouds."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ..cloud.floor import choose_floor
from ..cloud.floor_scores import score_floors
from ..cloud.gravity import GravityFrame, empty_frame, frame_on, likely_floors
from ..cloud.surfaces import Surfaces, surfaces_of
from ..cloud.vertical import candidate_ups, up_costs
from ..util.arrays import Array
from .floor_filter import HeightFilter, UpFilter, peak_at
from .frame import Frame
from .mount import Mount, RobotPose

_VOTES_NEEDED = 5  # frames on which the network is asked which way up a sensor without transforms is
_FLOOR_AT_ORIGIN = 5.0  # log-odds that a fixed frame starts on the floor, if the sensor is over its origin
MIN_SENSOR_HEIGHT = 0.08  # metres over a frame, for that to be another's than the sensor's own
_MAX_TILT_COSINE = 0.8  # visual odometry's frame is as tilted as the camera was at its start


@dataclass
class _Memory:
    """Of one sensor."""

    is_at_origin: bool = False
    up: UpFilter = field(default_factory=UpFilter)
    under_sensor: HeightFilter = field(default_factory=HeightFilter)
    under_fixed_frame: HeightFilter = field(default_factory=HeightFilter)
    mount: Mount = field(default_factory=Mount)


class GroundTracker:
    """The receiving thread asks for estimates, while the detector's thread may `vote`."""

    def __init__(self) -> None:
        self._memories: dict[tuple[str, str], _Memory] = defaultdict(_Memory)

    def vote(self, frame: Frame, up: Array) -> None:
        """The network has selected `up` among a frame's hypotheses."""
        self._memory(frame).up.votes.append(up)

    def from_cloud(self, frame: Frame) -> tuple[GravityFrame, tuple[GravityFrame, ...]]:
        """The best estimate without transforms and, while the network should be asked, all hypotheses."""
        memory = self._memory(frame)
        surfaces = self._surfaces(frame)
        if surfaces is None:
            return empty_frame(), ()
        ups = candidate_ups(surfaces, memory.up.up)
        scores = score_floors(surfaces, ups)
        costs = up_costs(surfaces, ups) + memory.up.update(scores)
        anchor = np.zeros(3) if surfaces.has_sensor else -surfaces.origin
        priors = [memory.under_sensor.prior(own, float(anchor @ own.up)) for own in scores]
        best, *others = likely_floors(surfaces, scores, costs, priors)

        if not memory.up.is_latest(best.up):
            memory.under_sensor = HeightFilter()
        memory.up.up = best.up
        gravity_frame = frame_on(surfaces, *memory.under_sensor.update(best, float(anchor @ best.up)))
        if not others or len(memory.up.votes) >= _VOTES_NEEDED:
            return gravity_frame, ()
        return gravity_frame, (gravity_frame, *(frame_on(surfaces, other) for other in others))

    def from_transforms(self, frame: Frame, to_fixed: Array, robot: RobotPose | None) -> GravityFrame:
        """`to_fixed` (4, 4) leads into an upright frame: odometry's, or else the robot's."""
        memory = self._memory(frame)
        surfaces = self._surfaces(frame)
        if surfaces is None:
            return empty_frame()
        located = None if robot is None else memory.mount.locate(surfaces, robot)
        if located is not None:
            return frame_on(surfaces, *located)

        ups = candidate_ups(surfaces, to_fixed[2, :3])
        cosines = ups @ to_fixed[2, :3]
        up = ups[cosines.argmax()] if cosines.max() > _MAX_TILT_COSINE else to_fixed[2, :3]
        scores = score_floors(surfaces, up[None])[0]
        fixed_origin = -float(to_fixed[2] @ [*surfaces.origin, 1])  # its height, as transforms have it
        prior = memory.under_fixed_frame.prior(scores, fixed_origin)
        if fixed_origin < -MIN_SENSOR_HEIGHT:
            prior = np.maximum(prior, peak_at(scores.heights, fixed_origin, _FLOOR_AT_ORIGIN))
        floor = choose_floor(surfaces, scores, prior)
        return frame_on(surfaces, *memory.under_fixed_frame.update(floor, fixed_origin))

    def _memory(self, frame: Frame) -> _Memory:
        return self._memories[frame.sensor, frame.frame_id]

    def _surfaces(self, frame: Frame) -> Surfaces | None:
        memory = self._memory(frame)
        surfaces = surfaces_of(frame.cloud.xyz, np.zeros(3) if memory.is_at_origin or frame.is_optical else None)
        memory.is_at_origin |= surfaces is not None and surfaces.has_sensor and not surfaces.origin.any()
        return surfaces
