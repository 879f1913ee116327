"""The program that `sparse/auto.py` starts for an engine. It compares that with float32 on the CPU, and times it.

usage: python -m sphere_rpn_core.selftest.probe ENGINE DEVICE WEIGHTS THREADS VERDICT_FILE
"""

import ctypes
import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..detector import Detector, Request
from ..errors import InputError
from ..model.weights import load_weights
from ..sparse.auto import first_line
from ..sparse.choose import choose_engine
from ..sparse.verdicts import Verdict
from ..util.files import atomic_write
from ..util.runtime import tune_process
from .agreement import MIN_SCORE, disagreement
from .scenes import two_views
from .timing import median_milliseconds

# One batch after another. A comes back, since a graph that is replayed can keep something of the cloud before.
_SEQUENCE = (["A"], ["B"], ["A"], ["empty"], ["A", "B"], ["outgrown"], ["A"])
_OUTGROWN_SCALE = 1.6  # the same number of points in over twice the voxels, which is more than any buffer has spare
_PR_SET_PDEATHSIG = 1  # an option of Linux's prctl


def judge(engine: str, device: str, weights: Path) -> Verdict:
    try:
        return _compare_and_time(Detector(load_weights(weights), choose_engine(engine, device)), weights)
    except InputError as error:
        return Verdict(failure=f"cannot be used: {str(error).partition(': ')[2] or error}")
    except Exception as error:  # whatever an engine raises is the verdict on it
        full = isinstance(error, MemoryError) or "out of memory" in str(error)
        return Verdict(failure=f"failed with {type(error).__name__}: {first_line(error)}", lasting=not full)


def _compare_and_time(detector: Detector, weights: Path) -> Verdict:
    first, second = two_views()
    scenes = {
        "A": first.request(),
        "B": second.request(),
        "empty": Request(np.empty((0, 3), np.float32), up="z", floor=0.0),
        "outgrown": first.request(_OUTGROWN_SCALE),
    }
    results = [detector.detect_batch([scenes[name] for name in batch], MIN_SCORE) for batch in _SEQUENCE]
    reference = Detector(load_weights(weights), choose_engine("torch", "cpu"))
    expected = {name: reference.detect_batch([scene], MIN_SCORE)[0] for name, scene in scenes.items()}
    for number, (batch, found) in enumerate(zip(_SEQUENCE, results, strict=True), 1):
        for name, got in zip(batch, found, strict=True):
            if difference := disagreement(got, expected[name]):
                return Verdict(failure=f"gives wrong results: {difference} (scene {name}, pass {number})")
    return Verdict(milliseconds=median_milliseconds(lambda: detector.detect_batch([scenes["A"]])))


def main() -> None:
    engine, device, weights, threads, answer = sys.argv[1:]
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # a probe that hangs must not outlive its parent
    tune_process(int(threads))
    verdict = judge(engine, device, Path(weights))
    with atomic_write(Path(answer)) as partial:
        partial.write_text(json.dumps(asdict(verdict)))


if __name__ == "__main__":
    main()
