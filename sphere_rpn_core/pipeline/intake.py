"""The one loop over incoming frames: wait for transforms, look up the pose, apply the rate limit."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..sensors.frame import Frame, PosedFrame
from ..sensors.parameters import SensorParameters
from ..sensors.pose_lookup import PoseLookup
from ..sensors.rate_limit import RateLimit
from ..sensors.tf_filter import HeldFrame, TfMessageFilter
from ..util.time import SECOND


class Arrival(NamedTuple):
    posed: PosedFrame
    arrived: float  # seconds, on the caller's clock
    is_due: bool  # for detection, under `max_rate`; obstacles come from every frame


class Intake:
    """Its caller's clock may be any that counts seconds: the computer's for the node, the recording's for a bag."""

    def __init__(self, poses: PoseLookup, on_error: Callable[[str, Exception], object], newest_only: bool) -> None:
        """`on_error` gets the sensor of a frame that fails. With `newest_only`, a backlog is dropped and counted."""
        self._poses = poses
        self._on_error = on_error
        self._newest_only = newest_only
        self._filters: dict[str, TfMessageFilter] = defaultdict(lambda: TfMessageFilter(poses))
        self._rate_limits: dict[str, RateLimit] = defaultdict(RateLimit)
        self.dropped = 0

    def add(self, frame: Frame, now: float) -> None:
        self._filters[frame.sensor].add(frame, now)

    def release(
        self, now: float, params: SensorParameters, wants_all: Callable[[], bool] = lambda: True
    ) -> Iterator[Arrival]:
        """The frames that need wait no longer, oldest first. Those that are not due are left out unless `wants_all`."""
        for frame, arrived in self._ready(now, params):
            time = frame.stamp or int(arrived * SECOND)  # some drivers leave the stamp at 0
            is_due = self._rate_limits[frame.sensor].admits(time, params.max_rate)
            if not is_due and not wants_all():
                continue
            try:
                posed = self._poses.pose(frame, params)
            except Exception as error:  # whatever it is, the caller decides whether it costs more than this frame
                self._on_error(frame.sensor, error)
                continue
            yield Arrival(posed, arrived, is_due)

    def _ready(self, now: float, params: SensorParameters) -> list[HeldFrame]:
        ready = []
        for tf_filter in self._filters.values():
            released = tf_filter.release(now, params)
            kept = released[-1:] if self._newest_only else released
            self.dropped += len(released) - len(kept)
            ready += kept
        return sorted(ready, key=lambda held: held.arrived)
