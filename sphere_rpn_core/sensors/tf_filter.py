"""Holds one sensor's frames while they are a little ahead of their transforms, without blocking."""

from collections import deque
from typing import NamedTuple

from .frame import Frame
from .parameters import SensorParameters
from .pose_lookup import PoseLookup

_MAX_FRAMES = 8


class HeldFrame(NamedTuple):
    frame: Frame
    arrived: float  # seconds, on the caller's clock


class TfMessageFilter:
    def __init__(self, poses: PoseLookup) -> None:
        self._poses = poses
        self._held: deque[HeldFrame] = deque()

    def add(self, frame: Frame, now: float) -> None:
        self._held.append(HeldFrame(frame, now))

    def release(self, now: float, params: SensorParameters) -> list[HeldFrame]:
        """The frames that have their transforms or have waited long enough, in order."""
        ready = []
        while self._held and not self._should_wait(self._held[0], now, params):
            ready.append(self._held.popleft())
        return ready

    def _should_wait(self, held: HeldFrame, now: float, params: SensorParameters) -> bool:
        if len(self._held) > _MAX_FRAMES or now > held.arrived + params.transform_wait:
            return False
        return self._poses.is_ahead_of_transforms(held.frame, params)
