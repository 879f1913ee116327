"""How this package compiles loops with Numba: cached on disk, with the GIL released."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

prange: Callable[..., range] = numba.prange


def _compile(function: Callable[..., Any], parallel: bool) -> Callable[..., Any]:
    dispatcher = numba.njit(nogil=True, parallel=parallel, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the package's folder nor the home is writable: compile at every start
        dispatcher.enable_caching()
    return cast("Callable[..., Any]", dispatcher)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return _compile(function, parallel=False)


def parallel_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return _compile(function, parallel=True)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a helper in a hot loop, where a call would cost more than its body."""
    return cast("Callable[..., Any]", numba.njit(inline="always")(function))
