"""NMS and merge; `TorchEngine` says what each computes. `width` is a count rounded up to a power of 2."""

import triton
import triton.language as tl

from .. import formulas, spheres
from .shared import device_function

_overlap = device_function(formulas.overlap)
_claim = device_function(formulas.claim)
_MIN_DISTANCE = tl.constexpr(spheres.MIN_DISTANCE)


@triton.jit
def _squared_distance(first: tl.tensor, first_mask: tl.tensor, second: tl.tensor, second_mask: tl.tensor) -> tl.tensor:
    x = tl.load(first, first_mask, 0.0) - tl.load(second, second_mask, 0.0)
    y = tl.load(first + 1, first_mask, 0.0) - tl.load(second + 1, second_mask, 0.0)
    z = tl.load(first + 2, first_mask, 0.0) - tl.load(second + 2, second_mask, 0.0)
    return x * x + y * y + z * z


@triton.jit(do_not_specialize=["count"])
def nms(
    geometry: tl.tensor,
    score: tl.tensor,
    label: tl.tensor,
    kept: tl.tensor,
    count: tl.tensor,
    max_iou: tl.tensor,
    keep: tl.constexpr,
    width: tl.constexpr,
) -> None:
    scan = tl.program_id(0)
    index = tl.arange(0, width)
    row = scan * count + index
    real = index < count
    alive = tl.load(score + row, real, -1.0) >= 0
    labels = tl.load(label + row, real, 0)
    radius = tl.load(geometry + 4 * row + 3, real, 1.0)
    for rank in range(keep):
        first = tl.min(tl.where(alive, index, width))
        any_left = first < width
        best = scan * count + first
        tl.store(kept + scan * keep + rank, tl.where(any_left, first, -1))
        other = tl.load(geometry + 4 * best + 3, any_left, 1.0)
        distance = tl.sqrt(_squared_distance(geometry + 4 * row, real, geometry + 4 * best, any_left))
        distance = tl.minimum(tl.maximum(tl.maximum(distance, _MIN_DISTANCE), tl.abs(radius - other)), radius + other)
        alive &= (_overlap(distance, radius, other) <= max_iou) | (labels != tl.load(label + best, any_left, 0))


@triton.jit
def _within(position: tl.tensor, mine: tl.tensor, geometry: tl.tensor, live: tl.tensor, reach: tl.tensor) -> tl.tensor:
    """(voxels, spheres), from the addresses of each."""
    limit = reach * tl.load(geometry + 3, live, 0.0)
    squared = _squared_distance(position[:, None], mine[:, None], geometry[None, :], live[None, :])
    return mine[:, None] & (squared < (limit * limit)[None, :])


@triton.jit
def count_classes(
    scans: tl.tensor,
    position: tl.tensor,
    probability: tl.tensor,
    geometry: tl.tensor,
    score: tl.tensor,
    counts: tl.tensor,
    rows: tl.tensor,
    count: tl.constexpr,
    classes: tl.constexpr,
    class_width: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
) -> None:
    scan = tl.program_id(1)
    row = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    mine = tl.load(scans + row, row < rows, -1) == scan
    if tl.max(mine.to(tl.int32)) > 0:
        sphere = scan * count + tl.arange(0, width)
        label = tl.arange(0, class_width)[None, :]
        live = tl.load(score + sphere, tl.arange(0, width) < count, -1.0) >= 0
        inside = _within(position + 3 * row, mine, geometry + 4 * sphere, live, 1.0)
        class_probability = tl.load(
            probability + row[:, None] * classes + label, mine[:, None] & (label < classes), 0.0
        )
        summed = tl.dot(tl.trans(inside.to(tl.float16)), class_probability.to(tl.float16))
        tl.atomic_add(counts + sphere[:, None] * classes + label, summed, summed > 0, "relaxed")


@triton.jit
def merge(
    scans: tl.tensor,
    position: tl.tensor,
    vote: tl.tensor,
    probability: tl.tensor,
    geometry: tl.tensor,
    score: tl.tensor,
    label: tl.tensor,
    instance: tl.tensor,
    statistics: tl.tensor,
    rows: tl.tensor,
    reach: tl.tensor,
    min_probability: tl.tensor,
    sharpness: tl.tensor,
    count: tl.constexpr,
    classes: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
) -> None:
    scan = tl.program_id(1)
    row = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    mine = tl.load(scans + row, row < rows, -1) == scan
    if tl.max(mine.to(tl.int32)) > 0:
        index = tl.arange(0, width)
        sphere = scan * count + index
        scores = tl.load(score + sphere, index < count, -1.0)
        live = scores >= 0
        center = geometry + 4 * sphere
        allowed = _within(position + 3 * row, mine, center, live, reach)
        class_probability = tl.load(
            probability + row[:, None] * classes + tl.load(label + sphere, live, 0)[None, :], allowed, 0.0
        )
        miss = _squared_distance((vote + 3 * row)[:, None], mine[:, None], center[None, :], live[None, :])
        claims = _claim(scores[None, :], class_probability, miss, tl.load(center + 3, live, 1.0)[None, :], sharpness)
        claims = tl.where(allowed & (class_probability >= min_probability), claims, 0.0)
        winner = tl.where(tl.max(claims, 1) > 0, tl.argmax(claims, 1), -1)
        tl.store(instance + row, winner, mine)
        won = (winner[:, None] == index[None, :]).to(tl.float32)
        claimed = tl.sum(claims, 0)
        tl.atomic_add(statistics + 4 * sphere, tl.sum(won, 0), claimed > 0, "relaxed")
        tl.atomic_add(statistics + 4 * sphere + 1, tl.sum(won * class_probability, 0), claimed > 0, "relaxed")
        tl.atomic_add(statistics + 4 * sphere + 2, tl.sum(won * claims, 0), claimed > 0, "relaxed")
        tl.atomic_add(statistics + 4 * sphere + 3, claimed, claimed > 0, "relaxed")
