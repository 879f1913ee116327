"""`sphere-rpn check`: prepares this computer, verifies all that a deployment relies on, and times it."""

import gc
import platform
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..detector import Detector
from ..model.architecture import ARCHITECTURES
from ..model.network import Network
from ..model.weights import load_weights
from ..pipeline.warm_up import warm_up
from ..sparse.auto import candidates_for, fastest, first_line, probe
from ..sparse.choose import choose_engine
from ..sparse.verdicts import Candidate, Verdict, VerdictCache, device_name
from ..training.batches import batch_of
from ..training.learner import Learner
from ..training.recipes import RECIPES
from ..util.distributed import ProcessGroup
from ..util.runtime import allowed_cores, tune_process
from ..vision import hub
from .agreement import MIN_SCORE, disagreement
from .scenes import two_views
from .timing import median_milliseconds, megabytes_in_use, milliseconds

_MAX_GROWTH = 50.0  # megabytes that a repeated job may add; allocators keep a little
_LOADS = 3
_TRAINING_STEPS = 12  # in float16 the first few are skipped, until the loss scale fits
_TRAINING_SPACING = 0.1  # metres between the points of its one scan
_TRAINING_PROGRESS = 0.3  # a place in the schedule that is past the warm-up


class Outcome(NamedTuple):
    detail: str
    frame_ms: float | None = None
    result: str = "ok"  # or "failed" or "skipped"


@dataclass(frozen=True)
class Row:
    check: str
    result: str
    seconds: float  # that the check took
    frame_ms: float | None  # for a 640 x 480 frame, where one was timed
    detail: str


class CheckFailedError(Exception):
    """Its message is the row's detail."""


class Check:
    def __init__(self, weights: Path, device: str, engine: str, image_model: str, passes: int) -> None:
        self._weights = weights
        load_weights(weights)  # a bad file is bad input, not a failed check
        self._image_model = image_model
        self._passes = passes
        if engine == "auto":
            self._candidates = candidates_for(device)
        else:
            self._candidates = [Candidate(engine, choose_engine(engine, device).device)]
        self._views = two_views()
        self._verdicts: dict[Candidate, Verdict] = {}
        self._chosen: Candidate | None = None
        self._detector: Detector | None = None

    def rows(self) -> Iterator[Row]:
        """Each as soon as it is known."""
        yield _row("computer", self._describe_computer)
        yield (image_model := _row("image model", self._fetch_image_model))
        if image_model.result != "ok":
            self._image_model = "none"
        for candidate in self._candidates:
            yield _row(f"probe {candidate}", partial(self._probe, candidate))
        yield _row("engine", self._choose)
        if self._chosen is None:
            return
        yield _row("kernels", self._compile)
        if self._detector is None:
            return
        yield _row("frame, points alone", partial(self._time_frame, self._detector, points_alone=True))
        yield _row("frame, with picture", partial(self._time_frame, self._detector, points_alone=False))
        yield _row("worker thread", partial(self._run_in_worker, self._detector))
        yield _row("load and free", partial(self._load_and_free, self._chosen))
        yield _row("training", partial(self._train, self._chosen))  # last, since it has not been probed

    def _describe_computer(self) -> Outcome:
        gpus = {device_name(device) for _, device in self._candidates if device.type != "cpu"}
        threads = f"{torch.get_num_threads()} of {allowed_cores()} cores"
        versions = f"Python {platform.python_version()}, torch {torch.__version__}, NumPy {np.__version__}"
        return Outcome(", ".join([platform.machine(), threads, *(gpus or ["no GPU in use"]), versions]))

    def _fetch_image_model(self) -> Outcome:
        choice = self._image_model.strip()
        if choice.lower() == "none":
            return Outcome("switched off", result="skipped")
        try:
            if choice.lower() == "auto":
                path = hub.cached_weights() or hub.download_weights()
            else:
                path = hub.weights_in(Path(choice).expanduser())
        except hub.ImageModelUnavailableError as error:
            raise CheckFailedError(f"{error}; {hub.HOW_TO_GET}") from error
        return Outcome(f"{hub.REPOSITORY} has the right checksum, at {path}")

    def _probe(self, candidate: Candidate) -> Outcome:
        verdict = self._verdicts[candidate] = probe(candidate, self._weights)
        VerdictCache(self._weights).put(candidate, verdict)
        if verdict.failure:
            raise CheckFailedError(f"it {verdict.failure}")
        return Outcome("agrees with float32 on the CPU", verdict.milliseconds)

    def _choose(self) -> Outcome:
        engine = fastest(self._verdicts)
        self._chosen = Candidate(engine.name, engine.device)
        if all(verdict.failure for verdict in self._verdicts.values()):
            raise CheckFailedError(f"{self._chosen}, since no engine passed its probe")
        return Outcome(f"{self._chosen}, in {engine.precision}, is the fastest that passed")

    def _compile(self) -> Outcome:
        assert self._chosen is not None
        detector = Detector.load(self._weights, str(self._chosen.device), self._chosen.engine, self._image_model)
        warm_up(detector)
        sample = self._views[0].sample
        detector.detect(sample.xyz, sample.rgb)
        self._detector = detector
        return Outcome("compiled for the next start")

    def _time_frame(self, detector: Detector, points_alone: bool) -> Outcome:
        if not points_alone and detector.image_model.model is None:
            return Outcome(f"the image model is {detector.image_model_status}", result="skipped")
        detect = partial(detector.detect_batch, [self._views[0].request()._replace(points_alone=points_alone)])
        labels = sorted(found.label for found in detect()[0].objects)
        return Outcome(f"finds {', '.join(labels) or 'no object'}", median_milliseconds(detect))

    def _run_in_worker(self, detector: Detector) -> Outcome:
        """As the node does: loaded on one thread, and run on another."""
        requests = [view.request()._replace(points_alone=True) for view in self._views]
        expected = [detector.detect_batch([request], MIN_SCORE)[0] for request in requests]

        def one_pass(view: int) -> float:
            found = []
            taken = milliseconds(lambda: found.extend(detector.detect_batch([requests[view]], MIN_SCORE)))
            if difference := disagreement(found[0], expected[view]):
                raise CheckFailedError(f"a result changed: {difference}")
            return taken

        with ThreadPoolExecutor(1, initializer=tune_process, initargs=(torch.get_num_threads(),)) as worker:
            passes = (worker.submit(one_pass, view).result() for view in cycle(range(len(requests))))
            list(islice(passes, len(requests)))  # a new thread gets buffers of its own
            before = megabytes_in_use(detector.engine.device)
            times = list(islice(passes, self._passes))
            _refuse_growth(megabytes_in_use(detector.engine.device) - before, f"{len(times):,} passes")
        detail = f"{len(times):,} passes with steady results and memory; 99% within {np.percentile(times, 99):.1f} ms"
        return Outcome(detail, float(np.median(times)))

    def _load_and_free(self, chosen: Candidate) -> Outcome:
        in_use = []
        for _ in range(_LOADS):
            detector = Detector.load(self._weights, str(chosen.device), chosen.engine, "none")
            detector.detect_batch([self._views[0].request()])
            engine = weakref.ref(detector.engine)
            del detector
            if engine() is not None:
                raise CheckFailedError("a detector stays alive after its last use")
            gc.collect()
            in_use.append(megabytes_in_use(chosen.device))
        _refuse_growth(in_use[-1] - in_use[0], f"{_LOADS} loads")
        return Outcome(f"{_LOADS} detectors gave their memory back")

    def _train(self, chosen: Candidate) -> Outcome:
        torch.manual_seed(0)
        sample, pose = self._views[0]
        batch = batch_of([sample.moved(pose).thinned(_TRAINING_SPACING)])
        network = Network(ARCHITECTURES["default"]).randomize()
        learner = Learner(
            network, choose_engine(chosen.engine, str(chosen.device)), RECIPES["default"], ProcessGroup(0, 1)
        )
        losses = []
        for _ in range(_TRAINING_STEPS):
            losses.append(sum(map(float, learner.gradients(batch).values())))
            learner.update(_TRAINING_PROGRESS)
        detail = f"in {_TRAINING_STEPS} steps the loss went from {losses[0]:.2f} to {losses[-1]:.2f}"
        if not losses[-1] < losses[0]:
            raise CheckFailedError(detail)
        return Outcome(detail)


def _refuse_growth(megabytes: float, job: str) -> None:
    if megabytes > _MAX_GROWTH:
        raise CheckFailedError(f"memory grew by {megabytes:.0f} MB in {job}")


def _row(name: str, check: Callable[[], Outcome]) -> Row:
    started = time.perf_counter()
    try:
        outcome = check()
    except Exception as error:  # any failure is a result, and the other checks go on
        outcome = Outcome(first_line(error), result="failed")
    return Row(name, outcome.result, time.perf_counter() - started, outcome.frame_ms, outcome.detail)
