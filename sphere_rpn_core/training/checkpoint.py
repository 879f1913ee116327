"""A checkpoint is a weights file in full precision that also holds the optimizers' state and the progress."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch.optim import Optimizer

from ..model.network import Network
from ..model.weights import load_weights, read_tensors, write_tensors

_OPTIMIZER = "optimiser"  # as the files spell it


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    origin: int | None = None  # a checksum of what the run started from; format 1 has none


def save_checkpoint(path: Path, network: Network, optimizers: list[Optimizer], progress: Progress) -> None:
    tensors = dict(network.state_dict())
    tensors["progress"] = torch.tensor([progress.step, progress.seconds], dtype=torch.float64)
    if progress.origin is not None:
        tensors["origin"] = torch.tensor(progress.origin)
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{_OPTIMIZER}/{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(path, network, tensors)


def load_checkpoint(path: Path) -> tuple[Network, Progress]:
    network = load_weights(path)
    _, tensors, _ = read_tensors(path)
    step, seconds = tensors["progress"].tolist()
    return network, Progress(int(step), seconds, int(tensors["origin"]) if "origin" in tensors else None)


def restore_optimizers(path: Path, optimizers: list[Optimizer]) -> None:
    _, tensors, _ = read_tensors(path)
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, value in tensors.items():
        if key.startswith(f"{_OPTIMIZER}/"):
            _, number, parameter, name = key.split("/")
            states[int(number)]["state"].setdefault(int(parameter), {})[name] = value
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
