"""The network that a run starts from."""

from collections.abc import Sequence
from pathlib import Path

import torch

from ..data.dataset import Dataset
from ..errors import InputError
from ..model.architecture import Architecture
from ..model.network import Network
from ..model.weights import load_weights


def starting_network(datasets: Sequence[Dataset], start: Architecture | Path) -> Network:
    """A network for the datasets' classes: fresh, or from weights, where classes of the same name carry over."""
    objects = tuple(dict.fromkeys(name for dataset in datasets for name in dataset.object_classes))
    background = tuple(dict.fromkeys(name for dataset in datasets for name in dataset.background_classes))
    if both := set(objects) & set(background):
        raise InputError(f"{min(both)!r} is an object in one dataset and background in another")
    if isinstance(start, Architecture):
        return Network(start.with_classes(objects, background)).randomize()
    old = load_weights(start)
    new = Network(old.config.with_classes(objects, background)).randomize()
    state = new.state_dict()
    with torch.no_grad():
        for name, value in old.state_dict().items():
            layer = name.partition(".")[0]
            if layer in ("sphere_out", "semantic_out"):
                before = old.output_names(layer)
                after = new.output_names(layer)
                for output in set(before) & set(after):
                    state[name][..., after.index(output)] = value[..., before.index(output)]
            else:
                state[name].copy_(value)
    return new
