"""Buffers of fixed sizes, and the CUDA graphs that work on them."""

from collections.abc import Callable, Hashable
from inspect import ismethod
from typing import Any
from weakref import WeakMethod, ref

import torch

from ...util.cuda_graph import recorded
from ..engine import Step
from .transfer import Download, Upload, bucket

MIN_CAPACITY = 128  # voxels at a level; all capacities are multiples of half of it
_HEADROOM = 1.25  # so that a slightly fuller frame needs no new graph
_MAX_PLANS = 8


class Plan:
    """For clouds of one size. It holds nothing of the step that it recorded."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.capacities: list[int] = []  # voxels at each level
        self._recording: tuple[torch.cuda.CUDAGraph, Download] | None = None

    @property
    def recorded(self) -> bool:
        return self._recording is not None

    def grow(self, counts: list[int]) -> None:
        """Makes room for so many voxels at each level, and frees the graph of the old buffers."""
        wanted = [bucket(int(count * _HEADROOM), MIN_CAPACITY) for count in counts]
        self.capacities = [max(pair) for pair in zip(wanted, self.capacities or wanted, strict=True)]
        self._recording = None

    def record(self, work: Callable[[], Download]) -> None:
        self._recording = recorded(work)

    def replay(self) -> Download:
        assert self._recording is not None
        graph, download = self._recording
        graph.replay()
        return download


class Plans:
    """The most recently used plans. Steps are held weakly, or a detector and its engine would form a cycle."""

    def __init__(self) -> None:
        self._plans: dict[tuple[ref[Any], Hashable], Plan] = {}

    def take(self, step: Step, sizes: Hashable) -> Plan | None:
        """Removes the plan, along with those of steps that no longer exist."""
        self._plans = {key: plan for key, plan in self._plans.items() if key[0]() is not None}
        return self._plans.pop((_weakly(step), sizes), None)

    def keep(self, step: Step, sizes: Hashable, plan: Plan) -> None:
        self._plans[_weakly(step), sizes] = plan
        if len(self._plans) > _MAX_PLANS:
            del self._plans[next(iter(self._plans))]

    def clear(self) -> None:
        self._plans.clear()


def _weakly(step: Step) -> ref[Any]:
    return WeakMethod(step) if ismethod(step) else ref(step)
