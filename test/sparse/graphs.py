"""A stand-in for CUDA graphs in Triton's interpreter. Like a real one it replays launches into the same buffers, and
runs none of the Python that made them."""

import gc
from contextlib import contextmanager
from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from triton.runtime.interpreter import InterpretedFunction


class StandInGraph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.launches = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        if not operation.is_view:
            self.launches.append(partial(run_into, result, partial(operation, *arguments, **options or {})))
        return result

    def replay(self):
        for launch in self.launches:
            launch()


def run_into(buffers, operation):
    results = operation()
    if torch.is_tensor(buffers):
        buffers.copy_(results)
    else:
        for buffer, result in zip(buffers, results, strict=True):
            buffer.copy_(result)


@contextmanager
def capture(graph, **_):
    assert not gc.isenabled(), "a collection could free another graph during this capture"
    interpret = InterpretedFunction.run

    def record(kernel, *arguments, **options):
        graph.launches.append(partial(interpret, kernel, *arguments, **options))  # a capture runs no kernel

    InterpretedFunction.run = record
    try:
        with graph:
            yield
    finally:
        InterpretedFunction.run = interpret


def stand_in_for_graphs(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", StandInGraph)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(torch.cuda, "Stream", lambda: None)
