"""Which engines can run on which device. `auto.py` chooses among them."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from numpy.lib import NumpyVersion

from ..errors import InputError
from .engine import TorchEngine

_ENGINES_BY_DEVICE = {"cpu": ["numba", "torch", "spconv"], "cuda": ["triton", "torch", "spconv"]}
_LAST_SPCONV_FOR_NUMPY_1 = "2.3.6"  # which is what spconv-cu120 holds


def choose_device(name: str = "auto") -> torch.device:
    """A GPU comes with its index."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


def engines_made_for(device: torch.device) -> list[str]:
    """Installed or not, with the one that should be fastest first."""
    return _ENGINES_BY_DEVICE.get(device.type, ["torch"])


def engines_for(device: torch.device) -> list[str]:
    """Those that can be used there."""
    return [name for name in engines_made_for(device) if why_unavailable(name, device) is None]


def why_unavailable(name: str, device: torch.device) -> str | None:
    if name not in engines_made_for(device):
        return f"the choices there are {', '.join(engines_for(device))}"
    if not find_spec(name):
        return "it is not installed"
    if name == "spconv":
        return _why_spconv_is_unavailable(device)
    return None


def _why_spconv_is_unavailable(device: torch.device) -> str | None:
    try:
        version = import_module("spconv").__version__
    except (ImportError, OSError) as error:
        return f"it does not load ({error})"
    if NumpyVersion(version) <= _LAST_SPCONV_FOR_NUMPY_1 and NumpyVersion(np.__version__).major >= 2:
        return f"spconv {version} crashes with NumPy 2; install numpy<2, or a newer spconv such as spconv-cu126"
    if device.type == "cuda" and import_module("spconv.cppconstants").CPU_ONLY_BUILD:
        return "the installed spconv is its CPU-only build"
    return None


def choose_engine(name: str = "auto", device: str = "auto", low_precision: bool = True) -> TorchEngine:
    """The named engine, or an error. Here "auto" is what needs no probe: `numba` on a CPU, and else `torch`."""
    where = choose_device("cpu" if name == "numba" and device == "auto" else device)
    if name == "auto":
        name = "numba" if where.type == "cpu" else "torch"
    if obstacle := why_unavailable(name, where):
        raise InputError(f"engine {name!r} is not available on {where}: {obstacle}")
    if name == "torch":
        return TorchEngine(where, low_precision)
    engine: type[TorchEngine] = getattr(import_module(f".{name}_engine", __package__), f"{name.title()}Engine")
    return engine(where, low_precision)
