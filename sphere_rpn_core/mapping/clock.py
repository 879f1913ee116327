"""The map's own time, which runs on when the sensors' stamps start again."""

from enum import Enum, auto

from ..util.time import SECOND, jumped_back
from .viewpoint import LOOKS_PER_SECOND

_RESTART_FRAMES = 3  # in a row from before the jump; fewer are stragglers


class Timing(Enum):
    IN_ORDER = auto()
    LATE = auto()
    RESTARTED = auto()


class MapClock:
    def __init__(self) -> None:
        self.now = 0.0  # seconds
        self._offset = 0.0
        self._latest: dict[str, int] = {}  # stamps, by sensor
        self._behind: dict[str, int] = {}  # frames in a row

    def advance(self, sensor: str, stamp: int) -> Timing:
        timing = self._timing(sensor, stamp)
        if timing is Timing.RESTARTED:
            self._latest.clear()
            self._behind.clear()
        if timing is Timing.RESTARTED or stamp == self._latest.get(sensor):  # some drivers leave every stamp at zero
            self._offset = self.now + 1 / LOOKS_PER_SECOND - stamp / SECOND
        if timing is not Timing.LATE:
            self._latest[sensor] = stamp
            self.now = max(self.now, stamp / SECOND + self._offset)
        return timing

    def _timing(self, sensor: str, stamp: int) -> Timing:
        latest = self._latest.get(sensor, stamp)
        self._behind[sensor] = self._behind.get(sensor, 0) + 1 if jumped_back(stamp, latest) else 0
        if self._behind[sensor] >= _RESTART_FRAMES:
            return Timing.RESTARTED
        return Timing.LATE if stamp < latest else Timing.IN_ORDER
