"""Which engine runs on which device."""

from importlib import import_module
from importlib.util import find_spec

import torch

from ..errors import InputError
from .engine import TorchEngine


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


def engines_for(device: torch.device) -> list[str]:
    """The installed engines that run on `device`, the default first.

    On a GPU that is `torch`: the Triton kernels have run only in Triton's interpreter.
    """
    names = {"cpu": ["numba", "torch", "spconv"], "cuda": ["torch", "triton", "spconv"]}.get(device.type, ["torch"])
    return [name for name in names if find_spec(name)]


def choose_engine(name: str = "auto", device: str = "auto", low_precision: bool = True) -> TorchEngine:
    where = choose_device("cpu" if name == "numba" and device == "auto" else device)
    usable = engines_for(where)
    if name == "auto" or (name == "triton" and where.type == "cuda" and name not in usable):
        name = usable[0]
    if name not in usable:
        raise InputError(f"engine {name!r} is not available on {where}; the choices there are {', '.join(usable)}")
    if name == "torch":
        return TorchEngine(where, low_precision)
    engine: type[TorchEngine] = getattr(import_module(f".{name}_engine", __package__), f"{name.title()}Engine")
    return engine(where, low_precision)
