"""A record of where floor was seen with nothing on it, and where something was in the way."""

from typing import Any

import numpy as np

from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .scan import RINGS, SECTORS, polar_cell

CELL = 0.1  # metres
UNSEEN, FREE, BLOCKED = 0, 1, 2
_SIDE = 1024  # cells. The grid wraps round, so a place is forgotten when one a multiple of 102.4 m away is seen
_MAX_RANGE = 5.0  # metres from the sensor within which floor is recorded
_MAX_GAP = 8  # rings between two that show ground, which count as free too: floors have patches that give no depth


class FreeSpace:
    """In one fixed frame, and of a fixed size: 5 MB."""

    def __init__(self) -> None:
        self._state = np.zeros((_SIDE, _SIDE), np.uint8)
        self._lap = np.zeros((_SIDE, _SIDE), np.int32)  # which of the places that share a cell its state is of

    def record(self, ground_seen: Array, blocked: Array, to_fixed: Array, reach: float) -> None:
        """From a scan's polar cells that show ground, what is in the way (B, 3) within `reach`, and its (4, 4) pose."""
        _record(self._state, self._lap, ground_seen, blocked, to_fixed, min(float(reach), _MAX_RANGE))

    def window(self, corner: Array, shape: Array) -> Array:
        """The states of `shape` cells along x and y, from the cell `corner`, which is a place divided by CELL."""
        return np.asarray(_window(self._state, self._lap, corner, shape))


@inlined
def _slot(i: int, j: int) -> Any:
    """A cell's place in the arrays, and its lap."""
    return (i % _SIDE, j % _SIDE), (i // _SIDE & 0x7FFF) << 16 | j // _SIDE & 0xFFFF


@kernel
def _record(state: Array, laps: Array, ground_seen: Array, blocked: Array, to_fixed: Array, reach: float) -> None:
    free = _free_cells(ground_seen, blocked)
    origin_x, origin_y = to_fixed[:2, 3]
    for i in range(int(np.floor((origin_x - reach) / CELL)), int(np.ceil((origin_x + reach) / CELL))):
        for j in range(int(np.floor((origin_y - reach) / CELL)), int(np.ceil((origin_y + reach) / CELL))):
            x = (i + 0.5) * CELL - origin_x
            y = (j + 0.5) * CELL - origin_y
            along, across = to_fixed[0, 0] * x + to_fixed[1, 0] * y, to_fixed[0, 1] * x + to_fixed[1, 1] * y
            if x * x + y * y < reach**2 and free[polar_cell(along, across)]:
                slot, laps[slot] = _slot(i, j)
                state[slot] = FREE
    for a, b, c in blocked:
        if a * a + b * b < (reach + CELL) ** 2:
            x = to_fixed[0, 0] * a + to_fixed[0, 1] * b + to_fixed[0, 2] * c + origin_x
            y = to_fixed[1, 0] * a + to_fixed[1, 1] * b + to_fixed[1, 2] * c + origin_y
            slot, laps[slot] = _slot(int(np.floor(x / CELL)), int(np.floor(y / CELL)))
            state[slot] = BLOCKED


@kernel
def _free_cells(ground_seen: Array, blocked: Array) -> Array:
    """The polar cells that show ground, and the short gaps between them that are not the shadow of something."""
    is_blocked = np.zeros_like(ground_seen)
    for x, y, _ in blocked:
        is_blocked[polar_cell(x, y)] = True
    free = ground_seen & ~is_blocked
    for sector in range(SECTORS):
        last = -RINGS
        for ring in range(RINGS):
            if is_blocked[sector, ring]:
                last = -RINGS
            elif ground_seen[sector, ring]:
                if ring - last <= _MAX_GAP + 1:
                    free[sector, last:ring] = True
                last = ring
    return free


@kernel
def _window(state: Array, laps: Array, corner: Array, shape: Array) -> Array:
    window = np.zeros((shape[0], shape[1]), np.uint8)
    for i in range(shape[0]):
        for j in range(shape[1]):
            slot, lap = _slot(corner[0] + i, corner[1] + j)
            window[i, j] = state[slot] if laps[slot] == lap else UNSEEN
    return window
