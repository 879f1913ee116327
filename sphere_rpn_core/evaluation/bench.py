"""Times every engine on the same clouds with the same weights, taking turns so that all meet the same conditions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.sample import Sample
from ..detector import Detector, Request
from ..geometry.rigid import planar_pose
from ..model.architecture import ARCHITECTURES
from ..model.decode import decode
from ..model.network import Network
from ..model.weights import load_weights
from ..selftest.timing import milliseconds, peak_megabytes, rounds
from ..simulation.generate import lighting_for, viewpoint
from ..simulation.rooms.furnish import furnished_room
from ..simulation.rooms.library import Library
from ..simulation.rooms.rng import Rng
from ..simulation.rooms.scene import Scene
from ..simulation.rooms.sensors import Camera, fused_scan
from ..sparse.choose import choose_engine
from ..sparse.engine import TorchEngine
from ..sparse.grid import Grid, Scan
from ..training.batches import batch_of
from ..training.learner import Learner
from ..training.recipes import RECIPES
from ..util.distributed import ProcessGroup

STAGES = ("host", "grid", "network", "decode")  # "host" is all outside the engine: checks, the floor, boxes, labels
_ROOM_POINTS = 150_000
_ROOM_SCANS = 3  # joined, to have that many points
_CEILING = 2.3  # metres; the room is cut off there
_ROOM_PITCH = 3.2  # metres; rooms lie at multiples of it, so that each has the same voxels at every level
_TRAINING_SPACING = 0.02  # metres between points


class Case(NamedTuple):
    recipe: str
    cloud: str
    engines: Sequence[str]
    device: str
    seconds: float


@dataclass(frozen=True)
class Timing:
    recipe: str
    cloud: str
    engine: str
    points: int
    voxels: int
    median_ms: float
    p99_ms: float
    peak_mb: float  # that this engine's first call adds, with the buffers that it keeps
    stages_ms: dict[str, float]


class Clouds:
    """A 640 x 480 frame, a scanned room, and a floor of ten such rooms; all with z up, and made when first used."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        rng = Rng((seed, 1 << 29))  # a seed that training does not use
        layout = furnished_room(rng, Library({}), "living_room")
        self._scene = Scene(layout.shape)
        self._spots = layout.free_spots()
        self._lighting = lighting_for(layout, rng)
        self._pose = viewpoint(self._scene, self._spots, rng, height=1.3)
        self._rng = rng

    @cached_property
    def frame(self) -> Sample:
        return Camera().look(self._scene, self._pose, self._lighting, Rng(self._seed)).moved(self._pose)

    @cached_property
    def room(self) -> Sample:
        scans = [fused_scan(self._scene, self._spots, self._lighting, self._rng) for _ in range(_ROOM_SCANS)]
        room = Sample.joined(scans)
        return room[np.flatnonzero(room.xyz[:, 2] < _CEILING)[:_ROOM_POINTS]]

    @cached_property
    def floor(self) -> Sample:
        x, y, _ = np.ceil(np.ptp(self.room.xyz, axis=0) / _ROOM_PITCH) * _ROOM_PITCH
        places = [planar_pose(x=x * column, y=y * row) for row in range(2) for column in range(5)]
        return Sample.joined([self.room.moved(place) for place in places])


class _Stages:
    """Runs ever more of a pass through `engine.run`, so that an engine with a graph is timed inside one."""

    def __init__(self, detector: Detector, request: Request) -> None:
        self._detector = detector
        self._request = request
        self._scans = [detector.align(request)[1]]

    def elapsed(self) -> list[float]:
        """Milliseconds up to the end of the grid, the network, decoding, and the whole call."""
        config = self._detector.network.config
        run = partial(self._detector.engine.run, scans=self._scans, voxel_size=config.voxel_size, levels=config.levels)
        with torch.inference_mode():
            parts = [milliseconds(partial(run, step)) for step in (self._grid, self._network, self._decode)]
        return [*parts, milliseconds(partial(self._detector.detect_batch, [self._request]))]

    def _grid(self, grid: Grid) -> list[Tensor]:
        return [grid.moments[:1]]

    def _network(self, grid: Grid) -> list[Tensor]:
        """Neighbor tables count here."""
        return [self._detector.network(self._detector.engine, grid).logits[:1]]

    def _decode(self, grid: Grid) -> Sequence[Tensor]:
        network = self._detector.network
        engine = self._detector.engine
        return decode(network.config, engine, grid, network(engine, grid))


def time_detection(case: Case, cloud: Sample) -> list[Timing]:
    request = Request(cloud.xyz, cloud.rgb, "z")
    stages = {}
    peak = {}
    for name in case.engines:
        detector = Detector(_network(case.recipe), _engine(name, case.device))
        detector.detect(cloud.xyz[::50], up="z")  # compiles, which would count as memory
        peak[name] = peak_megabytes(partial(detector.detect_batch, [request]), detector.engine.device)
        stages[name] = _Stages(detector, request)
        stages[name].elapsed()
    elapsed = defaultdict(list)
    for _ in rounds(case.seconds):
        for name in case.engines:
            elapsed[name].append(stages[name].elapsed())
    voxels = _voxel_count(case, [detector.align(request)[1]])
    timings = []
    for name, times in elapsed.items():
        grid, network, decoding, host = np.median(np.diff(times, prepend=0), axis=0).clip(0).tolist()
        by_stage = dict(zip(STAGES, (host, grid, network, decoding), strict=True))
        timings.append(_timing(case, name, len(cloud), voxels, [each[-1] for each in times], peak[name], by_stage))
    return timings


def time_training(case: Case, frame: Sample) -> list[Timing]:
    """One step on a batch of such frames: voxels, forward, loss, backward and the optimizers."""
    recipe = RECIPES[case.recipe]
    batch = batch_of([frame.thinned(_TRAINING_SPACING)] * recipe.batch)

    def step(learner: Learner) -> None:
        learner.gradients(batch)
        learner.update(0.0)
        learner.engine.synchronize()

    steps = {}
    peak = {}
    for name in case.engines:
        learner = Learner(_network(case.recipe), _engine(name, case.device), recipe, ProcessGroup(0, 1))
        steps[name] = partial(step, learner)
        peak[name] = peak_megabytes(steps[name], learner.engine.device)
    times = defaultdict(list)
    for _ in rounds(case.seconds):
        for name in case.engines:
            times[name].append(milliseconds(steps[name]))
    voxels = _voxel_count(case, batch.scans)
    return [_timing(case, name, len(batch.label), voxels, times[name], peak[name], {}) for name in case.engines]


def _network(recipe: str) -> Network:
    """No weights ship for the paper's recipe, and time does not depend on them."""
    torch.manual_seed(0)
    return load_weights() if recipe == "default" else Network(ARCHITECTURES[recipe]).randomize()


def _engine(name: str, device: str) -> TorchEngine:
    engine = choose_engine(name, device)
    if name == "spconv":
        engine.allow_races = True  # type: ignore[attr-defined]
    return engine


def _voxel_count(case: Case, scans: Sequence[Scan]) -> int:
    return len(choose_engine("numba", "cpu").grid(scans, ARCHITECTURES[case.recipe].voxel_size, 1).moments)


def _timing(
    case: Case, engine: str, points: int, voxels: int, times: list[float], peak_mb: float, stages_ms: dict[str, float]
) -> Timing:
    return Timing(
        recipe=case.recipe,
        cloud=case.cloud,
        engine=engine,
        points=points,
        voxels=voxels,
        median_ms=float(np.median(times)),
        p99_ms=float(np.percentile(times, 99)),
        peak_mb=peak_mb,
        stages_ms=stages_ms,
    )
