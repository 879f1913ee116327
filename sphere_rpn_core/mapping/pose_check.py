"""Whether a frame's pose can be believed. One that disagrees with the map, or with the frame before, is no evidence."""

import numpy as np

from ..geometry.rigid import transform_points
from ..util.arrays import Array
from .association import find_pose_error
from .observation import Observation
from .scan_match import ScanMatcher
from .track import Track
from .track_table import TrackTable

_GLITCH_LOOKS = 8  # an error that lasts longer is the new truth


class PoseCheck:
    """For one sensor."""

    def __init__(self) -> None:
        self._scans = ScanMatcher()
        self._last_error: Array | None = None
        self._wrong_looks = 0  # in a row

    @property
    def error_has_lasted(self) -> bool:
        return self._wrong_looks >= _GLITCH_LOOKS

    def find_error(
        self, observation: Observation, table: TrackTable, shown: list[Track], in_doubt: bool
    ) -> Array | None:
        """The transform (4, 4) that would put the sensor right. `in_doubt` says that it sees through a track."""
        probes = table.probes(shown)
        given = agreement(observation, probes)
        error = self._scans.find_error(observation, self._last_error)
        if error is not None and agreement(observation, transform_points(np.linalg.inv(error), probes)) >= given:
            return error
        error = find_pose_error(observation.still, table, observation.sensor_origin) if in_doubt else None
        if error is not None and agreement(observation, transform_points(np.linalg.inv(error), probes)) > given:
            return error
        return None

    def note_look(self, observation: Observation, error: Array | None) -> None:
        """`observation` is already corrected by `error`."""
        self._scans.remember(observation)
        self._last_error = error
        self._wrong_looks = 0 if error is None else self._wrong_looks + 1


def agreement(observation: Observation, probes: Array) -> float:
    """The tracks' shares of points at which the frame shows a surface, less those at which it shows none, summed."""
    occupied, free = observation.visibility(probes)
    return float((occupied.sum() - free.sum()) / probes.shape[1])
