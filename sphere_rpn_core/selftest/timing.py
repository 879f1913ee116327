"""Time and memory, as the probe, `check` and `bench` measure them."""

import ctypes
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import torch

_MIN_ROUNDS = 3
_SECONDS = 0.5  # for a median


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def rounds(seconds: float) -> Iterator[None]:
    """As many as fit, and at least three."""
    deadline = time.monotonic() + seconds
    count = 0
    while count < _MIN_ROUNDS or time.monotonic() < deadline:
        yield
        count += 1


def median_milliseconds(work: Callable[[], object]) -> float:
    return median(milliseconds(work) for _ in rounds(_SECONDS))


def megabytes_in_use(device: torch.device) -> float:
    """By this process. On a GPU that includes the buffers of CUDA graphs."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.memory_reserved(device) / 1e6
    ctypes.CDLL(None).malloc_trim(0)
    return _process_megabytes("VmRSS")


def peak_megabytes(work: Callable[[], object], device: torch.device) -> float:
    """The most that `work` adds to what was in use before it."""
    before = megabytes_in_use(device)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_reserved(device) / 1e6 - before
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's high-water mark
    work()
    return _process_megabytes("VmHWM") - before


def _process_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
