"""Suppression and merge; `TorchEngine` says what each computes."""

import numpy as np

from ...util.arrays import Array
from ...util.jit import kernel, parallel_kernel, prange
from .. import formulas
from ..spheres import MIN_DISTANCE

_overlap, _claim = kernel(formulas.overlap), kernel(formulas.claim)
_GROUP = 64  # voxels in a row of Morton order, which lie close together


@kernel
def _squared_distance(points: Array, row: int, others: Array, other: int) -> float:
    x, y, z = points[row, 0] - others[other, 0], points[row, 1] - others[other, 1], points[row, 2] - others[other, 2]
    return x * x + y * y + z * z  # type: ignore[no-any-return]


@kernel
def suppress(geometry: Array, score: Array, label: Array, max_iou: float, keep: int) -> Array:
    kept = np.full((len(score), keep), -1, np.int64)
    for scan, spheres in enumerate(geometry):
        count = 0
        for row in range(len(spheres)):
            if score[scan, row] < 0 or count == keep:
                break
            for better in kept[scan, :count]:
                if label[scan, better] == label[scan, row]:
                    one, other = spheres[row, 3], spheres[better, 3]
                    distance = max(
                        np.sqrt(_squared_distance(spheres, row, spheres, better)), abs(one - other), MIN_DISTANCE
                    )
                    if _overlap(min(distance, one + other), one, other) > max_iou:
                        break
            else:
                kept[scan, count] = row
                count += 1
    return kept


@kernel
def _pairs_within(
    rows: range, scans: Array, position: Array, geometry: Array, score: Array, reach: float, pairs: Array
) -> Array:
    """The (voxel, sphere) pairs among a group of voxels that are within `reach` radii, by sphere."""
    count, first = 0, rows.start
    spread = np.sqrt(max([_squared_distance(position, first, position, row) for row in rows]))
    for scan in range(scans[first], scans[rows.stop - 1] + 1):
        spheres = geometry[scan]
        for sphere in range(len(spheres)):
            limit = reach * spheres[sphere, 3]
            if score[scan, sphere] >= 0 and _squared_distance(position, first, spheres, sphere) < (limit + spread) ** 2:
                for row in rows:
                    pairs[count, 0], pairs[count, 1] = row, sphere
                    count += (scans[row] == scan) & (_squared_distance(position, row, spheres, sphere) < limit * limit)
    return pairs[:count]


@kernel
def _count_groups(
    firsts: range, scans: Array, position: Array, probability: Array, geometry: Array, score: Array, counts: Array
) -> None:
    room = np.empty((_GROUP * score.shape[1] + 1, 2), np.int64)
    for first in firsts:
        pairs = _pairs_within(
            range(first, min(first + _GROUP, len(scans))), scans, position, geometry, score, 1.0, room
        )
        for pair in range(len(pairs)):
            row, sphere = pairs[pair, 0], pairs[pair, 1]
            for label in range(probability.shape[1]):
                counts[scans[row], sphere, label] += probability[row, label]


@parallel_kernel
def count_classes(
    scans: Array, position: Array, probability: Array, geometry: Array, score: Array, counts: Array
) -> None:
    """Adds to `counts` (threads, scans, K, classes)."""
    for thread in prange(len(counts)):
        firsts = range(np.int64(thread) * _GROUP, len(scans), len(counts) * _GROUP)
        _count_groups(firsts, scans, position, probability, geometry, score, counts[thread])


@kernel
def _merge_groups(
    firsts: range, scans: Array, position: Array, vote: Array, probability: Array, geometry: Array, score: Array,
    label: Array, rule: Array, owner: Array, tally: Array,
) -> None:  # fmt: skip
    reach, min_probability, sharpness = rule
    room, strongest = np.empty((_GROUP * score.shape[1] + 1, 2), np.int64), np.empty(_GROUP)
    for first in firsts:
        rows = range(first, min(first + _GROUP, len(scans)))
        strongest[:], owner[first : first + _GROUP] = 0, -1
        pairs = _pairs_within(rows, scans, position, geometry, score, reach, room)
        for pair in range(len(pairs)):
            row, sphere = pairs[pair, 0], pairs[pair, 1]
            scan = scans[row]
            likely = probability[row, label[scan, sphere]]
            if likely >= min_probability:
                miss = _squared_distance(vote, row, geometry[scan], sphere)
                strength = _claim(score[scan, sphere], likely, miss, geometry[scan, sphere, 3], sharpness)
                tally[scan, sphere, 3] += strength
                if strength > strongest[row - first]:
                    strongest[row - first], owner[row] = strength, sphere
        for row in rows:
            winner = owner[row]
            if winner >= 0:
                tally[scans[row], winner, 0] += 1
                tally[scans[row], winner, 1] += probability[row, label[scans[row], winner]]
                tally[scans[row], winner, 2] += strongest[row - first]


@parallel_kernel
def merge(
    scans: Array, position: Array, vote: Array, probability: Array, geometry: Array, score: Array, label: Array,
    rule: Array, owner: Array, tally: Array,
) -> None:  # fmt: skip
    """Fills `owner` and adds to `tally` (threads, scans, K, 4)."""
    for thread in prange(len(tally)):
        firsts = range(np.int64(thread) * _GROUP, len(scans), len(tally) * _GROUP)
        _merge_groups(firsts, scans, position, vote, probability, geometry, score, label, rule, owner, tally[thread])
