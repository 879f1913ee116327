"""Records work on a GPU once, so that it can be launched again with a single call."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

Result = TypeVar("Result")


def recorded(work: Callable[[], Result]) -> tuple[torch.cuda.CUDAGraph, Result]:
    """The graph, and the tensors that each replay fills anew."""
    work()  # compiles the kernels, which cannot happen while recording
    graph = torch.cuda.CUDAGraph()
    with _no_collection(), torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
        return graph, work()


@contextmanager
def _no_collection() -> Iterator[None]:
    """The garbage collector could free a dead graph, which CUDA forbids during a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
