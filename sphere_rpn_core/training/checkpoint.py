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


def save_checkpoint(path: Path, network: Network, optimizers: list[Optimizer], progress: Progress) -> None:
    tensors = {**network.state_dict(), "progress": torch.tensor([progress.step, progress.seconds], dtype=torch.float64)}
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(path, network, tensors)


def restore_checkpoint(path: Path, network: Network, optimizers: list[Optimizer]) -> Progress:
    config, tensors, _ = read_tensors(path)
    if config != network.config:
        raise InputError(f"{path} is from a run with another recipe or other classes; name another --out")
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, number, parameter, name = key.split("/")
            states[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
    step, seconds = tensors["progress"].tolist()
    return Progress(int(step), seconds)
