"""Lets a sensor's frames through at a limited rate, by their stamps."""

from ..util.time import SECOND

_JITTER_SHARE = 0.05  # of a period, by which a frame may come early


class RateLimit:
    def __init__(self) -> None:
        self._next_due = 0

    def admits(self, stamp: int, max_rate: float) -> bool:
        """A `max_rate` of 0 admits every frame."""
        if not max_rate:
            return True
        period = int(SECOND / max_rate)
        if self._next_due - period < stamp < self._next_due - int(period * _JITTER_SHARE):
            return False
        on_schedule = abs(stamp - self._next_due) < period
        self._next_due = (self._next_due if on_schedule else stamp) + period
        return True
