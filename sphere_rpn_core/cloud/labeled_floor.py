"""The floor from the points that the detector has labelled as such, where their shape alone left it unknown."""

import numpy as np

from ..geometry.downsample import odd_stride
from ..util.arrays import Array
from .gravity import FloorSource, GravityFrame

_SAMPLE = 20_000  # points
_MIN_SHARE = 0.01  # of the sample, that must be labelled floor
_TOP_QUANTILE = 0.85  # a shiny floor's reflections are labelled floor too, and lie under it
_BAND = 0.05  # metres from that height within which points are on the floor
_MIN_SHARE_IN_BAND = 0.25  # of the labelled points; fewer are no level plane
_UNDER = 0.15  # metres
_MAX_SHARE_UNDER = 0.03  # of the sample, that may lie under the floor with another label


def with_labeled_floor(frame: GravityFrame, xyz: Array, semantic: Array, floor_id: int) -> GravityFrame | None:
    """`frame` moved up or down to the floor, if the classes `semantic` (N,) of `xyz` (N, 3) show one."""
    stride = odd_stride(len(xyz), _SAMPLE)
    labels = semantic[::stride]
    heights = (xyz[::stride][labels >= 0] - frame.origin) @ frame.up
    is_floor = labels[labels >= 0] == floor_id
    if is_floor.sum() <= _MIN_SHARE * len(heights):
        return None
    top = np.quantile(heights[is_floor], _TOP_QUANTILE)
    on_floor = heights[is_floor & (np.abs(heights - top) < _BAND)]
    under = ~is_floor & (heights < top - _UNDER)
    if len(on_floor) < _MIN_SHARE_IN_BAND * is_floor.sum() or under.mean() > _MAX_SHARE_UNDER:
        return None
    origin = frame.origin + np.median(on_floor) * frame.up
    return frame._replace(origin=origin, floor_seen=True, floor_source=FloorSource.LABELS)
