"""The ground that a robot can drive on, followed outwards from under it: the floor, and ramps."""

from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .scan import RING, RINGS, SECTORS, Scan

_MAX_SLOPE = 0.125  # a ramp of 1 in 12, and 2 degrees for a badly calibrated mount
_MIN_RAMP_SLOPE = 0.025  # a flatter surface at another height is a pallet or a step, and no ramp
_RAMP_RINGS = 12  # over which a ramp's slope is measured...
_RAMP_SUPPORT = 6  # ...and how many of them must show it
_MIN_SOLIDITY = 0.1  # of a voxel that is no stray
_BARE_HEIGHT = 0.12  # metres; ground is bare if there is nothing between this far over or under it...
_LOW_THING = 0.3  # ...and this
_BAND = 0.03  # metres from the ground so far within which a voxel continues it...
_BAND_PER_METER = 0.01  # ...and how that grows with range
_NOISE_OFFSET = 0.5  # metres; the noise in height is proportional to the range plus this
_NOISE_RANGE = 4.0  # metres within which it is measured
_NOISE_QUANTILE = 0.85
_NOISE_GAIN = 4.0  # from that quantile to a height that noise all but never reaches
_MAX_NOISE = 0.04  # metres of height for each metre of range
_MIN_NOISE_SAMPLE = 15  # voxels


class Terrain(NamedTuple):
    ground: Array  # (SECTORS, RINGS) its height; where none was seen, that of the last before it
    seen: Array  # (SECTORS, RINGS) whether the cell showed ground
    height: Array  # (N,) of the scan's voxels over the ground
    noise: Array  # (N,) how far from the ground noise alone could have put each, up to _MAX_NOISE
    full_noise: Array  # (N,) the same without that limit
    on_bare_ground: Array  # (N,) whether each is in a cell of ground with nothing low on or next to it


class _Cells(NamedTuple):
    """The voxels of each polar cell, as linked lists."""

    first: Array  # (SECTORS, RINGS), or -1
    following: Array  # (N,), or -1
    z: Array
    counts: Array


def follow_terrain(scan: Scan) -> Terrain:
    ground, seen = _follow(scan.points[:, 2].copy(), scan.counts.copy(), scan.solidity, scan.cell)
    height = scan.points[:, 2] - ground.ravel()[scan.cell]
    on_bare_ground = _bare_cells(seen, scan.cell, height, scan.solidity).ravel()[scan.cell]
    growth = _NOISE_OFFSET + scan.reach
    # Nothing stands under the ground, so how far points sink into it shows how far noise lifts them.
    sunk = -height / growth
    sunk = np.sort(sunk[(sunk > 0) & (sunk < _MAX_NOISE) & on_bare_ground & (scan.reach < _NOISE_RANGE)])
    depth = sunk[int(_NOISE_QUANTILE * len(sunk))] if len(sunk) >= _MIN_NOISE_SAMPLE else 0.0
    return Terrain(
        ground=ground,
        seen=seen,
        height=height,
        noise=min(_NOISE_GAIN * depth, _MAX_NOISE) * growth,
        full_noise=_NOISE_GAIN * depth * growth,
        on_bare_ground=on_bare_ground,
    )


@kernel
def _bare_cells(seen: Array, cell: Array, height: Array, solidity: Array) -> Array:
    """A wall has voxels at the ground's height too, and so has the side of a hole."""
    bare = seen.copy()
    for row in range(len(cell)):
        if _BARE_HEIGHT < abs(height[row]) < _LOW_THING and solidity[row] > _MIN_SOLIDITY:
            sector, ring = divmod(cell[row], RINGS)
            bare[sector, max(0, ring - 1) : ring + 2] = False
    return bare


@kernel
def _follow(z: Array, counts: Array, solidity: Array, cell: Array) -> tuple[Array, Array]:
    cells = _Cells(np.full((SECTORS, RINGS), -1, np.int32), np.empty(len(z), np.int32), z, counts)
    lowest = np.full((SECTORS, RINGS), np.inf)
    for row in range(len(z)):
        here = divmod(cell[row], RINGS)
        cells.following[row] = cells.first[here]
        cells.first[here] = row
        if solidity[row] > _MIN_SOLIDITY:
            lowest[here] = min(lowest[here], z[row])

    ground = np.zeros((SECTORS, RINGS))
    seen = np.zeros((SECTORS, RINGS), np.bool_)
    last_ring = np.full(SECTORS, -1)  # that showed ground, or something low that a ramp would have hidden
    for ring in range(RINGS - 1):
        band = _band(ring)
        for sector in range(SECTORS):
            if cells.first[sector, ring] >= 0:
                level = ground[sector, ring]
                gap = RING * (ring - last_ring[sector])
                found = _continued(cells, sector, ring, level, band, gap)
                if np.isnan(found) and _is_ramp(lowest[sector, ring:-1][:_RAMP_RINGS], level, gap, band):
                    found = lowest[sector, ring]
                if not np.isnan(found):
                    ground[sector, ring] = found
                    seen[sector, ring] = True
                if seen[sector, ring] or lowest[sector, ring] < level + _LOW_THING:
                    last_ring[sector] = ring
        _spread_sideways(cells, ring, band, ground, seen)
        ground[:, ring + 1] = ground[:, ring]
    _reach_back(cells, ground, seen)
    return ground, seen


@kernel
def _spread_sideways(cells: _Cells, ring: int, band: float, ground: Array, seen: Array) -> None:
    """A sector that has lost the ground, behind something or to noise, takes it up again from its neighbor."""
    width = 2 * np.pi * RING * ring / SECTORS
    for turn in (1, -1):
        for step in range(SECTORS + 1):
            sector = turn * step % SECTORS
            before = turn * (step - 1) % SECTORS
            if seen[before, ring] and not seen[sector, ring]:
                found = _continued(cells, sector, ring, ground[before, ring], band, width)
                if not np.isnan(found):
                    ground[sector, ring] = found
                    seen[sector, ring] = True


@kernel
def _reach_back(cells: _Cells, ground: Array, seen: Array) -> None:
    """A ramp that begins out of view may be recognised a few rings late."""
    for sector in range(SECTORS):
        first = int(np.argmax(seen[sector]))
        for ring in range(first - 1, max(first - _RAMP_SUPPORT, 0), -1):
            found = _continued(cells, sector, ring, ground[sector, ring + 1], _band(ring), RING)
            if np.isnan(found):
                break
            ground[sector, ring] = found
            seen[sector, ring] = True


@inlined
def _band(ring: int) -> Any:
    return _BAND + _BAND_PER_METER * RING * ring


@inlined
def _continued(cells: _Cells, sector: int, ring: int, level: float, band: float, distance: float) -> Any:
    """The height of a cell's ground if it goes on from a `level` that is `distance` away, or NaN."""
    total = 0.0
    weight = 0.0
    row = cells.first[sector, ring]
    while row >= 0:
        offset = cells.z[row] - level
        if abs(offset) < band:
            total += cells.counts[row] * offset
            weight += cells.counts[row]
        elif _BARE_HEIGHT < abs(offset) < _LOW_THING:
            distance = 0.0  # a wall has points at any height, and would lead the ground up or down itself
        row = cells.following[row]
    if not weight:
        return np.nan
    return level + max(-_MAX_SLOPE * distance, min(total / weight, _MAX_SLOPE * distance))


@kernel
def _is_ramp(ahead: Array, level: float, gap: float, band: float) -> bool:
    """Whether the heights in the rings `ahead` lie on a slope that left `level` within the unseen `gap`."""
    step = ahead[0] - level
    if abs(step) > band + _MAX_SLOPE * gap:
        return False
    support = 0
    sum_x = sum_z = sum_xx = sum_xz = 0.0
    for ring in range(len(ahead)):
        x = RING * ring
        rise = ahead[ring] - ahead[0]
        if abs(rise) < band + _MAX_SLOPE * x:
            support += 1
            sum_x += x
            sum_z += rise
            sum_xx += x * x
            sum_xz += x * rise
    if support < _RAMP_SUPPORT:
        return False
    slope = np.sign(step) * (support * sum_xz - sum_x * sum_z) / (support * sum_xx - sum_x**2)
    return bool(_MIN_RAMP_SLOPE < slope < _MAX_SLOPE + _MIN_RAMP_SLOPE and abs(step) < band / 2 + slope * gap)
