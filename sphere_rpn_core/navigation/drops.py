"""Where the floor ends in a step down, stairs or a pit.

A point under the ground was seen through a hole, or else it is a reflection or a stray. A hole shows a solid surface,
and has no floor over the ray. A reflection has floor over the ray, or the mirror image of something that stands.
"""

from typing import Any

import numpy as np
from scipy import ndimage

from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .scan import RING, RINGS, SECTORS, VOXEL, Scan, polar_cell
from .terrain import Terrain

DROP_RANGE = 4.0  # metres; farther away, a plane that is off by a degree is as deep as a step
_HALF = round(DROP_RANGE / VOXEL)
_MIN_DEPTH = 0.08  # metres under the ground
# Sensors err in small patches of their image, so a hole must fill a solid angle. Steradians within _SECTORS_TOGETHER:
_MIN_ANGLE = 0.008  # 5 by 5 degrees
_MIN_SHINY_ANGLE = 0.025  # where the floor is shiny
_MIN_MIRRORED_ANGLE = 0.02  # of what could be a reflection, such as the far wall of a stairwell...
_MIN_MIRRORED_SLOPE = 0.25  # ...which counts only along rays this steep, as flatter ones glance off many floors
_SECTORS_TOGETHER = 9
_SHINY_SHARE = 0.25  # of the mirror images that have floor over their rays, for the rest to be reflections too...
_SHINY_SECTORS = 31  # ...within these
_RAY_SAMPLES = 8  # places over a ray at which floor is looked for...
_RAY_STEP = 0.1  # ...at most this many metres apart...
_MAX_COVERED = 1  # ...and how many may have some
_EDGE_SEARCH = 10  # cells back towards the sensor, within which the hole is extended to the floor's edge


def floor_grid(scan: Scan, terrain: Terrain, is_floor: Array) -> Array:
    """Whether floor was seen, in cells of VOXEL around the sensor. See `grid_cell`."""
    return np.asarray(_floor_grid(scan.points, terrain.height, is_floor, scan.sensor_height if scan.has_rays else 0.0))


def find_drops(scan: Scan, terrain: Terrain, floor: Array) -> Array:
    """(D, 3) places at the ground's height where it has a hole, one for each cell of the grid `floor`."""
    rows = np.flatnonzero(terrain.height < -np.maximum(_MIN_DEPTH, terrain.full_noise))
    below = scan.points[rows]
    angle = scan.solidity[rows] * VOXEL**2 / (scan.reach[rows] ** 2 + (scan.sensor_height - below[:, 2]) ** 2)
    if angle.sum() < _MIN_ANGLE:
        return np.empty((0, 3))
    ground = below[:, 2] - terrain.height[rows]
    # The share of each ray that lies over the ground. Without rays, a hole is marked where its bottom is.
    over = (scan.sensor_height - ground) / (scan.sensor_height - below[:, 2]) if scan.has_rays else np.ones(len(rows))
    covered = _floor_over_rays(below, over, floor)
    is_open = (over > 0) & (over * scan.reach[rows] < DROP_RANGE) & (covered <= _MAX_COVERED)

    sector = scan.cell[rows] // RINGS
    mirrored = _could_be_mirrored(scan, terrain, rows)
    reflections = _summed(sector, angle * mirrored * (covered > _MAX_COVERED), _SHINY_SECTORS)
    is_shiny = reflections > _SHINY_SHARE * _summed(sector, angle * mirrored, _SHINY_SECTORS) + _MIN_ANGLE / 4
    is_open &= ~(mirrored & is_shiny)

    steep = scan.sensor_height - below[:, 2] > _MIN_MIRRORED_SLOPE * scan.reach[rows]
    weight = np.where(mirrored, steep / _MIN_MIRRORED_ANGLE, 1 / np.where(is_shiny, _MIN_SHINY_ANGLE, _MIN_ANGLE))
    is_drop = is_open & (_summed(sector, is_open * weight * angle, _SECTORS_TOGETHER) >= 1)
    crossings = below[is_drop, :2] * over[is_drop, None]
    bottoms = below[is_drop & (scan.reach[rows] < DROP_RANGE), :2]  # which reach up to the far rim
    return np.asarray(_holes(np.concatenate([crossings, bottoms]), floor, terrain.ground))


def _summed(sector: Array, values: Array, sectors: int) -> Array:
    """For each of the `values`, their sum over the `sectors` around its own."""
    means = ndimage.uniform_filter1d(np.bincount(sector, values, SECTORS), sectors, mode="wrap")
    return np.asarray(means[sector] * sectors)


def _could_be_mirrored(scan: Scan, terrain: Terrain, rows: Array) -> Array:
    """Whether something stands where each voxel's mirror image is, or that place is above the view."""
    slopes = (scan.points[:, 2] - scan.sensor_height) / scan.reach
    mirror_slopes = slopes[rows] - 2 * terrain.height[rows] / scan.reach[rows]
    return np.asarray(_stands_over(scan.cell, terrain.height, rows) | (mirror_slopes > slopes.max()))


@inlined
def grid_cell(x: float, y: float) -> Any:
    """Whatever lies beyond DROP_RANGE gets a cell of the border, which is never floor."""
    return int(max(0, min(x / VOXEL + _HALF, 2 * _HALF))), int(max(0, min(y / VOXEL + _HALF, 2 * _HALF)))


@kernel
def _floor_grid(points: Array, height: Array, is_floor: Array, sensor_height: float) -> Array:
    floor = np.zeros((2 * _HALF + 1, 2 * _HALF + 1), np.bool_)
    for row in np.flatnonzero(is_floor):
        # Noise and smeared edges move a point along its ray, so one that has sunk is put back where the ray came in.
        over = sensor_height / (sensor_height - height[row]) if height[row] < 0 < sensor_height else 1.0
        floor[grid_cell(over * points[row, 0], over * points[row, 1])] = True
    floor[0] = floor[-1] = floor[:, 0] = floor[:, -1] = False
    return floor


@kernel
def _floor_over_rays(below: Array, over: Array, floor: Array) -> Array:
    """At how many places floor was seen over the stretch that each ray runs under the ground, less its ends."""
    covered = np.zeros(len(below), np.int32)
    for row in range(len(below)):
        step = min((1 - over[row]) / (_RAY_SAMPLES + 3), _RAY_STEP / np.hypot(below[row, 0], below[row, 1]))
        for sample in range(_RAY_SAMPLES):
            share = over[row] + step * (sample + 2)
            covered[row] += floor[grid_cell(share * below[row, 0], share * below[row, 1])]
    return covered


@kernel
def _stands_over(cell: Array, height: Array, rows: Array) -> Array:
    """Whether something stands over each of the voxels `rows`, about as high as that lies deep."""
    layers = np.zeros((SECTORS, RINGS), np.int64)  # a bit for each RING of height
    for row in range(len(cell)):
        if _MIN_DEPTH < height[row] < 60 * RING:
            layers[cell[row] // RINGS, cell[row] % RINGS] |= 1 << int(height[row] / RING + 1)
    mirrored = np.zeros(len(rows), np.bool_)
    for index, row in enumerate(rows):
        sector, ring = divmod(cell[row], RINGS)
        wanted = 7 << int(min(-height[row] / RING, 59))  # its own layer, and the two next to it
        for beside in range(sector - 1, sector + 2):
            for near in range(max(0, ring - 2), min(ring + 3, RINGS)):
                mirrored[index] |= layers[beside % SECTORS, near] & wanted != 0
    return mirrored


@kernel
def _holes(places: Array, floor: Array, ground: Array) -> Array:
    """Grazing rays cross the ground far apart, so the stretch between the floor's edge and each is filled in."""
    marked = np.zeros_like(floor)
    for x, y in places:
        back = VOXEL / np.sqrt(x * x + y * y)
        to_edge = 1
        for step in range(_EDGE_SEARCH):
            if floor[grid_cell(x - step * back * x, y - step * back * y)]:
                to_edge = step
                break
        for step in range(to_edge):
            marked[grid_cell(x - step * back * x, y - step * back * y)] = True
    cells = np.argwhere(marked & ~floor)
    holes = np.empty((len(cells), 3))
    for row in range(len(cells)):
        holes[row, :2] = (cells[row] + 0.5 - _HALF) * VOXEL
        holes[row, 2] = ground[polar_cell(holes[row, 0], holes[row, 1])]
    return holes
