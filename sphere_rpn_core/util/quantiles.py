"""Quantiles without interpolation, for short arrays. They are many times quicker than NumPy's."""

import numpy as np

from .arrays import Array
from .jit import kernel


def quantile(values: Array, share: float) -> Array:
    """Along the first axis."""
    rank = int(share * (len(values) - 1))
    return np.asarray(np.partition(values, rank, axis=0)[rank])


@kernel
def median(values: Array) -> float:
    return float(select(values.astype(np.float64), len(values) // 2))


@kernel
def select(values: Array, rank: int) -> float:
    """The value at `rank` in rising order. It is moved there, with none greater before it and none less after it."""
    first = 0
    end = len(values)
    while end - first > 1:
        pivot = values[(first + end) // 2]
        less = _partition(values, first, end, pivot)
        if rank < less:
            end = less
            continue
        first = _partition(values, less, end, np.nextafter(pivot, np.inf))
        if rank < first or first == less:  # the second is a pivot that is not finite
            break
    return float(values[rank])


@kernel
def _partition(values: Array, first: int, end: int, bound: float) -> int:
    """Moves the values under `bound` to the front, without a branch to mispredict, and returns where they end."""
    for row in range(first, end):
        value = values[np.uint64(row)]
        values[np.uint64(row)] = values[np.uint64(first)]
        values[np.uint64(first)] = value
        first += value < bound
    return first
