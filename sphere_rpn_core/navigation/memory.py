"""What stood near the robot when it was last in view.

A camera loses a low box, a table top or the edge of the stairs from view just as the robot comes close. Nav2 would then
clear it, along rays that pass over or under it or in a recovery. So it is remembered here, in odometry's frame, and
stays in `obstacles` until the place is seen to be empty.
"""

from typing import Any

import numpy as np

from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.jit import inlined, kernel
from ..util.time import SECOND, jumped_back
from .drops import grid_cell
from .obstacles import Obstacles
from .parameters import MAX_MEMORY
from .scan import RING, RINGS, SECTORS, VOXEL, polar_cell

_HALF = round(MAX_MEMORY / VOXEL) + 8  # cells, with a border for `_around`
_MAX_TRAVEL = 12.0  # metres of driving, after which odometry may have drifted by the width of a door frame
# What was seen only briefly may be noise or a passing foot. Seconds that it lasts out of view:
_MIN_LIFE = 2.0
_LIFE_PER_SECOND_SEEN = 40.0
_STILL_AFTER = 1.5  # seconds in view, after which it lasts for ever
_MIN_SOLIDITY = 0.25  # of a column's voxels together; a flimsier one may be a smeared edge...
_FLIMSY_SEEN = 0.3  # ...and counts as seen for at most this many seconds
_MIN_RANGE = 0.5  # metres; nearer things may give no depth, so that rays seem to pass them
_THROUGH = 0.03  # metres by which rays must reach into a column's heights to have passed through it
_SAME_LEVEL = 0.06  # metres between a column's top and the ground that is now seen there
_TALL = 0.4  # metres; when so tall a column has left, its toes have left too...
_TOES = 5  # ...which are the columns within this many cells...
_ARRIVED_TOGETHER = 1.0  # ...that came at most this many seconds before it

# What stands on one cell of the floor. Times are in seconds, and `slope` is that of the ray to its top when last seen.
_COLUMN = np.dtype(
    [
        (name, np.float64)
        for name in ("x", "y", "low", "high", "slope", "solidity", "first_seen", "last_seen", "odometer")
    ]
    + [("is_drop", np.bool_)],
    align=True,
)


class ObstacleMemory:
    """All sensors share one, so that any of them can see that a place is empty."""

    def __init__(self) -> None:
        self._columns: Array = np.empty(0, _COLUMN)
        self._stamps: dict[str, int] = {}  # by sensor
        self._places: dict[str, Array] = {}  # by sensor
        self._odometer = 0.0

    def update(self, found: Obstacles, to_odom: Array, sensor: str, stamp: int) -> tuple[Array, Array]:
        """Returns what is out of view, in the scan's frame: the tops of what stands (S, 3), and the drops (D, 3).

        `to_odom` is (4, 4) from the scan's frame.
        """
        if jumped_back(stamp, self._stamps.get(sensor, 0)):
            self._columns = self._columns[:0]
            self._stamps.clear()
        self._stamps[sensor] = stamp
        place = to_odom[:2, 3]
        self._odometer += float(np.linalg.norm(place - self._places.get(sensor, place))) / max(1, len(self._places))
        self._places[sensor] = place

        now = stamp / SECOND
        old = self._still_trusted(place, now)
        from_odom = np.linalg.inv(to_odom)
        tops = transform_points(from_odom, np.column_stack([old["x"], old["y"], old["high"]]))
        scan = found.scan
        slopes = _ray_slopes(scan.points, scan.cell, found.ends_ray, scan.sensor_height)
        sensor_height = scan.sensor_height if scan.has_rays else np.nan
        looks_empty = _looks_empty(old, tops, slopes, sensor_height, found.floor, found.terrain.ground)

        hits = np.concatenate([found.standing, found.drops])
        new = _columns_of(hits, found.solidity, to_odom, scan.sensor_height)
        new["first_seen"] = new["last_seen"] = now
        new["odometer"] = self._odometer
        kept, hidden = _merge(old, looks_empty, new, place)
        self._columns = np.concatenate([old[kept], new])
        return tops[hidden & ~old["is_drop"]], tops[hidden & old["is_drop"]]

    def _still_trusted(self, place: Array, now: float) -> Array:
        columns = self._columns
        seen_for = columns["last_seen"] - columns["first_seen"]
        seen_for = np.where(columns["solidity"] < _MIN_SOLIDITY, np.minimum(seen_for, _FLIMSY_SEEN), seen_for)
        life = np.where(seen_for > _STILL_AFTER, np.inf, _MIN_LIFE + _LIFE_PER_SECOND_SEEN * seen_for)
        near = (columns["x"] - place[0]) ** 2 + (columns["y"] - place[1]) ** 2 < MAX_MEMORY**2
        trusted = near & (now - columns["last_seen"] < life) & (self._odometer - columns["odometer"] < _MAX_TRAVEL)
        return np.asarray(columns.compress(trusted))


@inlined
def _cell(x: float, y: float, place: Array) -> Any:
    """In a window around `place` of a grid that is fixed in odometry's frame."""
    return (
        int(np.floor(x / VOXEL) - np.floor(place[0] / VOXEL)) + _HALF,
        int(np.floor(y / VOXEL) - np.floor(place[1] / VOXEL)) + _HALF,
    )


@inlined
def _around(grid: Array, i: int, j: int, cells: int) -> Any:
    return grid[i - cells : i + cells + 1, j - cells : j + cells + 1]


@kernel
def _columns_of(hits: Array, solidity: Array, to_odom: Array, sensor_height: float) -> Array:
    """The first `hits` stand and have a `solidity`, and the rest are drops."""
    row_of = np.full((2 * _HALF, 2 * _HALF), -1, np.int32)
    columns = np.empty(len(hits), _COLUMN)
    place = to_odom[:2, 3]
    count = 0
    for hit in range(len(hits)):
        a, b, c = hits[hit]
        x = to_odom[0, 0] * a + to_odom[0, 1] * b + to_odom[0, 2] * c + to_odom[0, 3]
        y = to_odom[1, 0] * a + to_odom[1, 1] * b + to_odom[1, 2] * c + to_odom[1, 3]
        z = to_odom[2, 0] * a + to_odom[2, 1] * b + to_odom[2, 2] * c + to_odom[2, 3]
        if not (x - place[0]) ** 2 + (y - place[1]) ** 2 < MAX_MEMORY**2:
            continue
        cell = _cell(x, y, place)
        if row_of[cell] < 0:
            row_of[cell] = count
            columns[count].low = np.inf
            columns[count].high = -np.inf
            columns[count].solidity = 0
            columns[count].is_drop = False
            count += 1
        column = columns[row_of[cell]]
        column.is_drop |= hit >= len(solidity)
        column.solidity += 1 if column.is_drop else solidity[hit]
        column.low = min(column.low, z)
        if z > column.high:
            column.x, column.y, column.high = x, y, z
            column.slope = (c - sensor_height) / np.sqrt(a * a + b * b)
    return columns[:count]


@kernel
def _ray_slopes(points: Array, cell: Array, ends_ray: Array, sensor_height: float) -> Array:
    """(2, SECTORS, RINGS) the slopes of the lowest and of the highest ray that end beyond each polar cell."""
    slopes = np.empty((2, SECTORS, RINGS))
    slopes[0] = np.inf
    slopes[1] = -np.inf
    for row in np.flatnonzero(ends_ray):
        sector, ring = divmod(cell[row], RINGS)
        if ring:
            slope = (points[row, 2] - sensor_height) / np.sqrt(points[row, 0] ** 2 + points[row, 1] ** 2)
            slopes[0, sector, ring - 1] = min(slopes[0, sector, ring - 1], slope)
            slopes[1, sector, ring - 1] = max(slopes[1, sector, ring - 1], slope)
    for sector in range(SECTORS):
        for ring in range(RINGS - 2, -1, -1):
            slopes[0, sector, ring] = min(slopes[0, sector, ring], slopes[0, sector, ring + 1])
            slopes[1, sector, ring] = max(slopes[1, sector, ring], slopes[1, sector, ring + 1])
    return slopes


@kernel
def _looks_empty(
    columns: Array, tops: Array, slopes: Array, sensor_height: float, floor: Array, ground: Array
) -> Array:
    """Whether floor is seen in each column's place, or rays pass through it. Without rays the height is NaN."""
    empty = np.zeros(len(columns), np.bool_)
    for row in range(len(columns)):
        column = columns[row]
        x, y, top = tops[row]
        sector, ring = polar_cell(x, y)
        if floor[grid_cell(x, y)] and (np.isnan(sensor_height) or top < ground[sector, ring] + _SAME_LEVEL):
            empty[row] = True
        elif not column.is_drop:
            reach = max(np.sqrt(x * x + y * y), RING)
            high = top - sensor_height
            low = high - (column.high - column.low)
            passed = np.hypot(reach, max(low, -high, 0)) > _MIN_RANGE
            for beside in range(sector - 1, sector + 2):  # or rays beside its edge would count
                lowest, highest = slopes[:, beside % SECTORS, ring]
                # Upward rays may end out of range, but the view reaches as high as the column was seen.
                passed &= lowest * reach < high - _THROUGH and max(highest, column.slope) * reach > low + _THROUGH
            empty[row] = passed
    return empty


@kernel
def _merge(old: Array, looks_empty: Array, new: Array, place: Array) -> tuple[Array, Array]:
    """Which `old` columns to keep beside the `new`, and which of those are out of view. New ones inherit their age."""
    new_rows = np.full((2 * _HALF, 2 * _HALF), -1, np.int32)
    is_near_new = np.zeros(new_rows.shape, np.bool_)
    for row in range(len(new)):
        i, j = _cell(new[row].x, new[row].y, place)
        new_rows[i, j] = row
        _around(is_near_new, i, j, 1)[:] = True

    kept = np.ones(len(old), np.bool_)
    left_since = np.full(new_rows.shape, np.inf)  # when the tall thing came that has left from near each cell
    for row in range(len(old)):
        column = old[row]
        i, j = _cell(column.x, column.y, place)
        if new_rows[i, j] >= 0:
            kept[row] = False
            new[new_rows[i, j]].is_drop |= column.is_drop and not looks_empty[row]
        elif looks_empty[row] and (column.is_drop or not is_near_new[i, j]):  # noise moves a surface by a cell
            kept[row] = False
            stood = column.last_seen - column.first_seen > _ARRIVED_TOGETHER
            if stood and column.high - column.low > _TALL and _around(new_rows, i, j, _TOES).max() < 0:
                _around(left_since, i, j, _TOES)[:] = column.first_seen
        if is_near_new[i, j]:
            for heir in _around(new_rows, i, j, 1 if column.solidity >= 1 else 0).flat:  # smears must not pass it on
                if heir >= 0:
                    new[heir].first_seen = min(new[heir].first_seen, column.first_seen)

    hidden = np.zeros(len(old), np.bool_)
    for index in np.flatnonzero(kept):
        cell = _cell(old[index].x, old[index].y, place)
        kept[index] = old[index].is_drop or old[index].first_seen < left_since[cell] - _ARRIVED_TOGETHER
        hidden[index] = kept[index] and not looks_empty[index]
    return kept, hidden
