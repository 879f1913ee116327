"""NMS and the merge; `TorchEngine` says what each computes. `voxels` and `spheres` are tuples of arrays."""

import numpy as np

from ...util.arrays import Array
from ...util.jit import inlined, kernel, parallel_kernel, prange
from .. import formulas
from ..spheres import MIN_DISTANCE

Arrays = tuple[Array, ...]

_overlap = kernel(formulas.overlap)
_claim = kernel(formulas.claim)
_GROUP = 64  # consecutive voxels in Morton order, which lie close together


@inlined
def _squared_distance(points: Array, row: int, others: Array, other: int) -> float:
    x, y, z = points[row, 0] - others[other, 0], points[row, 1] - others[other, 1], points[row, 2] - others[other, 2]
    return x * x + y * y + z * z  # type: ignore[no-any-return]


@kernel
def nms(geometry: Array, score: Array, label: Array, max_iou: float, keep: int) -> Array:
    kept = np.full((len(score), keep), -1, np.int64)
    for scan, spheres in enumerate(geometry):
        count = 0
        for row in range(len(spheres)):
            if score[scan, row] < 0 or count == keep:
                break
            for better in kept[scan, :count]:
                if label[scan, better] == label[scan, row]:
                    one = spheres[row, 3]
                    other = spheres[better, 3]
                    distance = np.sqrt(_squared_distance(spheres, row, spheres, better))
                    distance = min(max(distance, abs(one - other), MIN_DISTANCE), one + other)
                    if _overlap(distance, one, other) > max_iou:
                        break
            else:
                kept[scan, count] = row
                count += 1
    return kept


@parallel_kernel
def most_likely(logits: Array, out: Array) -> None:
    """Each row's argmax, which torch is slow to find in short rows."""
    for row in prange(len(logits)):
        best = logits[row, 0]
        label = 0
        for column in range(1, logits.shape[1]):
            value = logits[row, np.uint64(column)]
            label = column if value > best else label
            best = max(best, value)
        out[row] = label


@kernel
def _pairs_within(rows: range, voxels: Arrays, spheres: Arrays, reach: float, labels: Array, pairs: Array) -> Array:
    """The (voxel, sphere) pairs among a group of voxels that are within `reach` radii, by sphere.

    Only spheres whose label is true in `labels` count. The result is a part of the buffer `pairs`.
    """
    scans, position, _, _ = voxels
    geometry, score, label = spheres
    count = 0
    first = rows.start
    spread = 0.0
    for row in rows:
        spread = max(spread, _squared_distance(position, first, position, row))
    spread = np.sqrt(spread)
    for scan in range(scans[first], scans[rows.stop - 1] + 1):
        own = geometry[scan]
        for sphere in range(len(own)):
            if score[scan, sphere] < 0 or not labels[label[scan, sphere]]:
                continue
            limit = reach * own[sphere, 3]
            if _squared_distance(position, first, own, sphere) < (limit + spread) ** 2:
                for row in rows:
                    pairs[count, 0] = row
                    pairs[count, 1] = sphere
                    count += (scans[row] == scan) & (_squared_distance(position, row, own, sphere) < limit * limit)
    return pairs[:count]


@kernel
def _count_groups(firsts: range, voxels: Arrays, spheres: Arrays, counts: Array) -> None:
    scans, _, _, probability = voxels
    buffer = np.empty((_GROUP * counts.shape[1] + 1, 2), np.int64)
    all_labels = np.ones(probability.shape[1], np.bool_)
    for first in firsts:
        pairs = _pairs_within(range(first, min(first + _GROUP, len(scans))), voxels, spheres, 1.0, all_labels, buffer)
        for pair in range(len(pairs)):
            row = pairs[pair, 0]
            sphere = pairs[pair, 1]
            for label in range(probability.shape[1]):
                counts[scans[row], sphere, label] += probability[row, label]


@parallel_kernel
def count_classes(voxels: Arrays, spheres: Arrays, counts: Array) -> None:
    """Adds to `counts` (threads, scans, K, classes)."""
    rows = len(voxels[0])
    for thread in prange(len(counts)):
        _count_groups(range(np.int64(thread) * _GROUP, rows, len(counts) * _GROUP), voxels, spheres, counts[thread])


@kernel
def _merge_groups(
    firsts: range, voxels: Arrays, spheres: Arrays, rule: Array, instance: Array, statistics: Array
) -> None:
    scans, _, vote, probability = voxels
    geometry, score, label = spheres
    reach, min_probability, sharpness = rule
    buffer = np.empty((_GROUP * score.shape[1] + 1, 2), np.int64)
    strongest = np.empty(_GROUP)
    present = np.empty(probability.shape[1], np.bool_)
    for first in firsts:
        rows = range(first, min(first + _GROUP, len(scans)))
        strongest[:] = 0
        instance[first : first + _GROUP] = -1
        present[:] = False  # most groups are wall or floor, on which no sphere has a claim
        for row in rows:
            for column in range(len(present)):
                present[column] |= probability[np.uint64(row), column] >= min_probability
        pairs = _pairs_within(rows, voxels, spheres, reach, present, buffer)
        for pair in range(len(pairs)):
            row = pairs[pair, 0]
            sphere = pairs[pair, 1]
            scan = scans[row]
            class_probability = probability[row, label[scan, sphere]]
            if class_probability >= min_probability:
                miss = _squared_distance(vote, row, geometry[scan], sphere)
                strength = _claim(score[scan, sphere], class_probability, miss, geometry[scan, sphere, 3], sharpness)
                statistics[scan, sphere, 3] += strength
                if strength > strongest[row - first]:
                    strongest[row - first] = strength
                    instance[row] = sphere
        for row in rows:
            winner = instance[row]
            if winner >= 0:
                statistics[scans[row], winner, 0] += 1
                statistics[scans[row], winner, 1] += probability[row, label[scans[row], winner]]
                statistics[scans[row], winner, 2] += strongest[row - first]


@parallel_kernel
def merge(voxels: Arrays, spheres: Arrays, rule: Array, instance: Array, statistics: Array) -> None:
    """Fills `instance` and adds to `statistics` (threads, scans, K, 4)."""
    threads = len(statistics)
    for thread in prange(threads):
        firsts = range(np.int64(thread) * _GROUP, len(instance), threads * _GROUP)
        _merge_groups(firsts, voxels, spheres, rule, instance, statistics[thread])
