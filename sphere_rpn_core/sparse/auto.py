"""The `auto` engine: the fastest one that gives the right results on this computer.

Each engine is probed in a process of its own, since a CUDA fault poisons the process that meets it.
"""

import json
import logging
import os
import signal
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ..errors import InputError
from .choose import choose_device, choose_engine, engines_made_for
from .engine import TorchEngine
from .verdicts import Candidate, Verdict, VerdictCache, cache_folder

PROBE_TIMEOUT = 600.0  # seconds; a small Arm computer may need minutes to compile the kernels
ON_CPU = Candidate("numba", torch.device("cpu"))
_PROBE_PROGRAM = "sphere_rpn_core.selftest.probe"
_STOPPED_FROM_OUTSIDE = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
_TRY_AGAIN = "`sphere-rpn check` probes again"

_log = logging.getLogger(__name__)


def load_engine(name: str, device: str, weights: Path) -> TorchEngine:
    """The engine for inference with `weights`. Its `reason` says why it was chosen."""
    if name != "auto":
        return choose_engine(name, device)
    try:
        candidates = candidates_for(device)
    except InputError as error:
        if device != "auto":
            raise
        return _engine(ON_CPU, f"the GPU does not answer: {error}")
    if candidates == [ON_CPU]:
        return _without_gpu(weights, "no GPU is available" if device == "auto" else "the CPU was asked for")
    cache = VerdictCache(weights)
    verdicts = {candidate: cache.get(candidate) or _probe_once(candidate, weights, cache) for candidate in candidates}
    engine = fastest(verdicts)
    engine.on_device_lost = partial(_retire, Candidate(engine.name, engine.device), cache)
    return engine


def candidates_for(device: str) -> list[Candidate]:
    """`numba` competes with the GPU unless a device is named. On a CPU the others are several times slower."""
    where = choose_device(device)
    if where.type == "cpu":
        return [ON_CPU]
    # A missing Triton is worth a mention. spconv is an extra.
    names = [name for name in engines_made_for(where) if name != "spconv" or find_spec(name)]
    on_device = [Candidate(name, where) for name in names]
    return [*on_device, ON_CPU] if device == "auto" else on_device


def fastest(verdicts: dict[Candidate, Verdict]) -> TorchEngine:
    account = "; ".join(_sentence(candidate, verdict) for candidate, verdict in verdicts.items())
    times = {candidate: verdict.milliseconds for candidate, verdict in verdicts.items() if verdict.milliseconds}
    if len(times) < len(verdicts):
        account += f" ({_TRY_AGAIN})"
    if times:
        return _engine(min(times, key=times.__getitem__), f"the fastest that passed its probe: {account}")
    if ON_CPU not in verdicts:
        raise InputError(f"no engine works on that device: {account}")
    # `torch` on the CPU is the reference that the others were compared with.
    last_resort = ON_CPU._replace(engine="torch") if verdicts[ON_CPU].lasting else ON_CPU
    return _engine(last_resort, f"no engine passed its probe: {account}")


def probe(candidate: Candidate, weights: Path) -> Verdict:
    """Runs `selftest/probe.py`, and says how that ended."""
    if not find_spec(candidate.engine):
        return Verdict(failure="is not installed")
    with TemporaryDirectory(prefix="sphere_rpn_") as folder:
        answer = Path(folder, "verdict.json")
        arguments = [candidate.engine, candidate.device, weights.absolute(), torch.get_num_threads(), answer]
        try:
            ended = subprocess.run(
                [sys.executable, "-m", _PROBE_PROGRAM, *map(str, arguments)],
                cwd=folder,  # Python would import from the user's folder
                env=os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=PROBE_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            return Verdict(failure=f"hung: it had not finished after {PROBE_TIMEOUT:.0f} s")
        except OSError as error:
            return Verdict(failure=f"could not be probed: {error}", lasting=False)
        if answer.exists():
            return Verdict(**json.loads(answer.read_bytes()))
    return _verdict_on_death(ended.returncode, ended.stderr)


def _verdict_on_death(status: int, errors: str) -> Verdict:
    last_words = errors.strip().splitlines()[-1:]
    if status >= 0:  # the probe catches what an engine raises, so this is not the engine's doing
        return Verdict(failure=": ".join([f"could not be probed (status {status})", *last_words]), lasting=False)
    if -status in _STOPPED_FROM_OUTSIDE:
        return Verdict(failure=f"was stopped in its probe ({signal.strsignal(-status)})", lasting=False)
    return Verdict(failure=": ".join([f"crashed ({signal.strsignal(-status)})", *last_words]))


def _probe_once(candidate: Candidate, weights: Path, cache: VerdictCache) -> Verdict:
    _log.warning("probing %s; this is done once for each computer, and may take minutes", candidate)
    verdict = probe(candidate, weights)
    if verdict.failure:
        _log.warning("%s", _sentence(candidate, verdict))
    cache.put(candidate, verdict)
    return verdict


def _without_gpu(weights: Path, reason: str) -> TorchEngine:
    """There is nothing to choose, so the start waits for no probe. A failure that an earlier one found still counts."""
    verdict = VerdictCache(weights).get(ON_CPU) if cache_folder().is_dir() else None
    return fastest({ON_CPU: verdict}) if verdict and verdict.failure else _engine(ON_CPU, reason)


def _retire(candidate: Candidate, cache: VerdictCache, error: Exception) -> None:
    """So that the next process takes the next engine."""
    cache.put(candidate, Verdict(failure=f"met a fatal error in use: {first_line(error)}"))


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _sentence(candidate: Candidate, verdict: Verdict) -> str:
    return f"{candidate} {verdict.failure or f'took {verdict.milliseconds:.1f} ms'}"


def _engine(candidate: Candidate, reason: str) -> TorchEngine:
    engine = choose_engine(candidate.engine, str(candidate.device))
    engine.reason = reason
    return engine
