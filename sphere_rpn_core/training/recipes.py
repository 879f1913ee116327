"""How each architecture is trained."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.optim import Optimizer

from ..errors import InputError
from ..model.network import Network
from . import augment, sensor_faults

FINE_TUNING = 0.25  # of the learning rate, when a run starts from trained weights


@dataclass(frozen=True)
class Recipe:
    batch: int  # scans for each process
    epochs: int
    learning_rate: float
    optimizers: Callable[[Network, float], list[Optimizer]]
    schedule: Callable[[float], float]  # from the share of the run that is done, to a factor on the learning rate
    augmentations: tuple[augment.Augmentation, ...]
    balance_classes: bool = False
    overlay: float = 0.0  # the chance that a pair of samples becomes one scan


def _adam(network: Network, rate: float) -> list[Optimizer]:
    return [torch.optim.Adam(network.parameters(), rate)]


def _muon(network: Network, rate: float) -> list[Optimizer]:
    """Muon for the hidden convolutions, and Adam for the rest."""
    if not hasattr(torch.optim, "Muon"):
        raise InputError(f"training the default recipe needs torch 2.9 or newer, and this is {torch.__version__}")
    outer = (network.backbone.entries[0], *network.output_layers)
    hidden = [p for p in network.parameters() if p.dim() == 2 and not any(p is layer.weight for layer in outer)]
    rest = [p for p in network.parameters() if not any(p is q for q in hidden)]
    muon = torch.optim.Muon(hidden, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.Adam(rest, rate, fused=True)]


def _halved_after_120_and_160_of_200(done: float) -> float:
    return 0.5 ** ((done >= 0.6) + (done >= 0.8))


def _warm_hold_fade(done: float) -> float:
    return min(0.05 + done / 0.02, 1, (1.005 - done) / 0.7)


RECIPES = {
    "paper": Recipe(
        batch=4,
        epochs=200,
        learning_rate=0.001,
        optimizers=_adam,
        schedule=_halved_after_120_and_160_of_200,
        augmentations=(augment.any_heading,),
    ),
    "default": Recipe(
        batch=8,
        epochs=30,
        learning_rate=0.003,
        optimizers=_muon,
        schedule=_warm_hold_fade,
        augmentations=(
            sensor_faults.lower_camera,
            sensor_faults.raw_depth,
            augment.cut,
            augment.thin,
            augment.warp,
            augment.pose,
            augment.wrong_floor,
            augment.recolor,
            augment.partly_colored,
        ),
        balance_classes=True,
        overlay=0.25,
    ),
}
