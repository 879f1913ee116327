"""Times every engine on the same clouds with the same weights, taking turns so that all meet the same conditions."""

import copy
import ctypes
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.sample import Sample
from ..detector import Detector, Request
from ..model.architecture import ARCHITECTURES
from ..model.decode import decode
from ..model.network import Network
from ..model.weights import load_weights
from ..simulation.generate import lighting_for, viewpoint
from ..simulation.rooms.furnish import furnished_room
from ..simulation.rooms.library import Library
from ..simulation.rooms.rng import Rng
from ..simulation.rooms.scene import Scene
from ..simulation.rooms.sensors import Camera, fused_scan
from ..sparse.choose import choose_engine
from ..sparse.engine import TorchEngine
from ..training.batches import batch_of
from ..training.learner import Learner
from ..training.recipes import RECIPES
from ..util.distributed import ProcessGroup

STAGES = ("level", "voxels", "network", "decode")
_ROOM_POINTS = 150_000


@dataclass(frozen=True)
class Timing:
    recipe: str
    cloud: str
    engine: str
    points: int
    voxels: int
    median_ms: float
    p99_ms: float
    peak_mb: float  # beyond what was in use before the call
    stages_ms: dict[str, float]


def clouds(seed: int) -> dict[str, Sample]:
    """A 640 x 480 frame, a scanned room, and a floor of ten such rooms; all with z up."""
    rng = Rng((seed, 1 << 29))
    layout = furnished_room(rng, Library({}), "living_room")
    scene = Scene(layout.shape)
    spots = layout.free_spots()
    lighting = lighting_for(layout, rng)
    pose = viewpoint(scene, spots, rng, height=1.3)
    scans = [fused_scan(scene, spots, lighting, rng) for _ in range(3)]
    room = Sample.joined(scans)
    room = room[np.flatnonzero(room.xyz[:, 2] < 2.3)[:_ROOM_POINTS]]
    pitch = np.ceil(np.ptp(room.xyz, axis=0) / 3.2) * 3.2
    places = [np.block([[np.eye(3), (pitch * [i % 5, i // 5, 0])[:, None]]]) for i in range(10)]
    return {
        "frame": Camera().look(scene, pose, lighting, rng).moved(pose),
        "room": room,
        "floor": Sample.joined([room.moved(p) for p in places]),
    }


def _network(recipe: str) -> Network:
    """No weights ship for the paper's recipe, and time does not depend on them."""
    torch.manual_seed(0)
    return load_weights() if recipe == "default" else Network(ARCHITECTURES[recipe]).randomize()


def _engine(name: str, device: str) -> TorchEngine:
    engine = choose_engine(name, device)
    if name == "spconv":
        engine.allow_races = True  # type: ignore[attr-defined]
    return engine


def _timed(work: Callable[[], object], device: torch.device) -> float:
    started = time.perf_counter()
    work()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return 1000 * (time.perf_counter() - started)


def _peak_mb(work: Callable[[], object], device: torch.device) -> float:
    if device.type == "cuda":  # a CUDA graph keeps its buffers between calls, so here the whole use counts
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_allocated(device) / 1e6

    def resident(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's high-water mark
    before = resident("VmRSS")
    work()
    return resident("VmHWM") - before


def _stages(detector: Detector, request: Request) -> tuple[dict[str, float], int]:
    """Each on its own, with a wait for the device in between. Neighbour tables count as network."""
    engine = detector.engine
    network = detector.network
    made = list[Any]()
    steps: list[Callable[[], object]] = [
        lambda: made.append(detector.align(request)[1]),
        lambda: made.append(engine.grid([made[0]], network.config.voxel_size, network.config.levels)),
        lambda: made.append(network(engine, made[1])),
        lambda: decode(network.config, engine, made[1], made[2]),
    ]
    with torch.inference_mode():
        times = {name: _timed(step, engine.device) for name, step in zip(STAGES, steps, strict=True)}
    return times, len(made[1].moments)


def _usual_and_worst(times: list[float]) -> tuple[float, float]:
    return float(np.median(times)), float(np.percentile(times, 99))


def _rounds(seconds: float) -> Iterator[int]:
    """At least three."""
    started = time.monotonic()
    count = 0
    while count < 3 or time.monotonic() < started + seconds:
        yield count
        count += 1


def time_detection(
    recipe: str, name: str, cloud: Sample, engines: Sequence[str], device: str, seconds: float
) -> list[Timing]:
    network = _network(recipe)
    request = Request(cloud.xyz, cloud.rgb, "z")
    detectors = {engine: Detector(copy.deepcopy(network), _engine(engine, device)) for engine in engines}
    calls = {engine: partial(detector.detect_batch, [request]) for engine, detector in detectors.items()}
    whole: dict[str, list[float]] = defaultdict(list)
    stages = defaultdict(list)
    voxels = 0
    peak = {}
    for engine, detector in detectors.items():
        detector.detect(cloud.xyz[::50], up="z")
        peak[engine] = _peak_mb(calls[engine], detector.engine.device)
    for _ in _rounds(seconds):
        for engine, detector in detectors.items():
            parts, voxels = _stages(detector, request)
            stages[engine].append(parts)
            whole[engine].append(_timed(calls[engine], detector.engine.device))
    medians = {
        engine: {stage: float(np.median([parts[stage] for parts in stages[engine]])) for stage in STAGES}
        for engine in engines
    }
    return [
        Timing(recipe, name, e, len(cloud), voxels, *_usual_and_worst(whole[e]), peak[e], medians[e]) for e in engines
    ]


def time_training(
    recipe: str, samples: Sequence[Sample], engines: Sequence[str], device: str, seconds: float
) -> list[Timing]:
    """One step: voxels, forward, loss, backward and the optimisers."""
    batch = batch_of(samples)
    times = defaultdict(list)
    learners = {
        engine: Learner(_network(recipe), _engine(engine, device), RECIPES[recipe], ProcessGroup(0, 1))
        for engine in engines
    }

    def step(learner: Learner) -> None:
        learner.gradients(batch)
        learner.update(0.0)

    peak = {engine: _peak_mb(partial(step, learner), learner.engine.device) for engine, learner in learners.items()}
    for _ in _rounds(seconds):
        for engine, learner in learners.items():
            times[engine].append(_timed(partial(step, learner), learner.engine.device))
    voxels = len(learners[engines[0]].engine.grid(batch.scans, ARCHITECTURES[recipe].voxel_size, 1).moments)
    return [
        Timing(recipe, "training", e, len(batch.label), voxels, *_usual_and_worst(times[e]), peak[e], {})
        for e in engines
    ]
