"""What probing an engine found, and the cache that remembers it for this device, these versions and these weights."""

import hashlib
import json
import os
import platform
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import torch

from ..util.files import atomic_write
from .cpu.simd import CPU_FEATURES

_PACKAGE = Path(__file__).parents[1]
_DRIVER_FILES = (Path("/proc/driver/nvidia/version"), Path("/etc/nv_tegra_release"))
_LIBRARIES = ("torch", "triton", "spconv", "numba", "numpy")


class Candidate(NamedTuple):
    engine: str
    device: torch.device

    def __str__(self) -> str:
        return f"{self.engine} on {self.device}"


@dataclass(frozen=True)
class Verdict:
    milliseconds: float | None = None  # for a frame, if the engine passed
    failure: str = ""  # else what went wrong, to follow the engine's name in a sentence
    lasting: bool = True  # false where the next try may go better, as with a GPU that another program had filled


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "sphere_rpn" / "engines"


class VerdictCache:
    """One small file for each verdict, so that programs that start together cannot undo each other's."""

    def __init__(self, weights: Path) -> None:
        sources = sorted([*_PACKAGE.glob("sparse/**/*.py"), *_PACKAGE.glob("model/*.py")])
        digest = hashlib.sha256(repr(_software()).encode())
        for path in [weights, *sources, *filter(Path.is_file, _DRIVER_FILES)]:
            digest.update(path.read_bytes())
        self._common = digest.hexdigest()

    def get(self, candidate: Candidate) -> Verdict | None:
        try:
            return Verdict(**json.loads(self._path(candidate).read_bytes()))
        except (OSError, ValueError, TypeError):  # missing or damaged
            return None

    def put(self, candidate: Candidate, verdict: Verdict) -> None:
        if verdict.lasting:
            with suppress(OSError), atomic_write(self._path(candidate)) as partial:  # a read-only home probes each time
                partial.write_text(json.dumps(asdict(verdict)))

    def _path(self, candidate: Candidate) -> Path:
        key = hashlib.sha256(f"{self._common} {device_name(candidate.device)}".encode()).hexdigest()
        return cache_folder() / f"{candidate.engine}-{candidate.device.type}-{key[:16]}.json"


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} {device.type}"


def _software() -> list[object]:
    """Triton needs a C compiler, so one that is installed later counts as a change."""
    compilers = [shutil.which(name) for name in (os.environ.get("CC", "cc"), "gcc", "clang")]
    return [platform.python_version(), CPU_FEATURES, compilers, [_installation(name) for name in _LIBRARIES]]


def _installation(library: str) -> int | None:
    """When it was installed, which changes with its version and also tells apart builds that share one."""
    spec = find_spec(library)
    return Path(spec.origin).stat().st_mtime_ns if spec and spec.origin else None
