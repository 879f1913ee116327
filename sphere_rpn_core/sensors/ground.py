"""Where up and the floor are for a live sensor, from its transforms where it has them and from its clouds."""

from collections import deque
from statistics import median

import numpy as np

from ..cloud.gravity import GravityFrame, find_gravity_frame, gravity_hypotheses, height_over_floor
from ..util.arrays import Array
from .frame import Frame

_VOTES_NEEDED = 5  # frames on which the network is asked which way up a sensor without transforms is
_SAME_UP_COSINE = 0.7
_MIN_BASE_HEIGHT = -0.05  # metres from the floor to the robot's frame...
_MAX_BASE_HEIGHT = 1.0  # ...outside which the surface that was found cannot be the floor
_FIRST_HEIGHTS = 5  # are measured on every frame, and later ones on one frame in...
_MEASURE_EVERY = 10
_HEIGHTS_KEPT = 31


class GroundTracker:
    """The receiving thread asks for estimates, while the detector's thread may `vote`."""

    def __init__(self) -> None:
        self._votes: dict[str, list[Array]] = {}  # by sensor, the network's answers
        self._base_heights: deque[float] = deque(maxlen=_HEIGHTS_KEPT)  # of the robot's frame over floors seen
        self._frames = 0

    def vote(self, sensor: str, up: Array) -> None:
        """The network has selected `up` among a frame's hypotheses."""
        self._votes.setdefault(sensor, []).append(up)

    def from_cloud(self, frame: Frame) -> tuple[GravityFrame, tuple[GravityFrame, ...]]:
        """The best estimate without transforms and, while the network should be asked, all hypotheses."""
        hypotheses = gravity_hypotheses(frame.cloud.xyz, "optical" if "optical" in frame.frame_id else "auto")
        votes = self._votes.get(frame.sensor, [])
        best = max(hypotheses, key=lambda hypothesis: sum(hypothesis.up @ up > _SAME_UP_COSINE for up in votes))
        in_doubt = len(hypotheses) > 1 and len(votes) < _VOTES_NEEDED
        return best, tuple(hypotheses) if in_doubt else ()

    def from_transforms(self, frame: Frame, up: Array, to_base: Array | None, base_on_floor: bool) -> GravityFrame:
        """The robot's frame may be at axle height, so the floor is remembered from the frames that show it."""
        xyz = frame.cloud.xyz
        if to_base is None:
            return find_gravity_frame(xyz, up)
        base = np.linalg.inv(to_base)[:3, 3]
        self._frames += 1
        base_height = 0.0 if base_on_floor else self._base_height(xyz, up, base)
        return find_gravity_frame(xyz, up, float(up @ base) - base_height)

    def _base_height(self, xyz: Array, up: Array, base: Array) -> float:
        if len(self._base_heights) < _FIRST_HEIGHTS or self._frames % _MEASURE_EVERY == 0:
            height = height_over_floor(xyz, up, base)
            if height is not None and _MIN_BASE_HEIGHT < height < _MAX_BASE_HEIGHT:
                self._base_heights.append(height)
        return median(self._base_heights) if self._base_heights else 0.0
