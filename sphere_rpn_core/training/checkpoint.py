"""A checkpoint is a weights file in full precision that also holds the optimisers' state and the progress."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch.optim import Optimizer

from ..errors import InputError
from ..model.network import Network
from ..model.weights import read_tensors, write_tensors


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0


def save_checkpoint(path: Path, network: Network, optimisers: list[Optimizer], progress: Progress) -> None:
    tensors = {**network.state_dict(), "progress": torch.tensor([progress.step, progress.seconds], dtype=torch.float64)}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(path, network.shape, tensors)


def restore_checkpoint(path: Path, network: Network, optimisers: list[Optimizer]) -> Progress:
    shape, tensors = read_tensors(path)
    if shape != network.shape:
        raise InputError(f"{path} is from a run with another recipe or other classes; name another --out")
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, number, parameter, name = key.split("/")
            states[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    step, seconds = tensors["progress"].tolist()
    return Progress(int(step), seconds)
