"""Holds frames that are a little ahead of their transforms, without blocking."""

from collections import deque

from .pipeline import Pipeline
from .placement import Frame

_MAX_FRAMES = 8


class Waiting:
    """Times are seconds on any one clock."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._frames: deque[tuple[Frame, float]] = deque()

    def add(self, frame: Frame, arrived: float) -> None:
        self._frames.append((frame, arrived))

    def release(self, now: float) -> list[tuple[Frame, float]]:
        """The frames that have their transforms or have waited long enough, in order, with when they arrived."""
        settings, frames, ready = self._pipeline.settings, self._frames, []
        while frames and (
            len(frames) > _MAX_FRAMES
            or now > frames[0][1] + settings.transform_wait
            or not self._pipeline.placer.must_wait(frames[0][0], settings)
        ):
            ready.append(frames.popleft())
        return ready
