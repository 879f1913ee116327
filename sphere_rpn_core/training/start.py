"""What a run starts from: fresh weights, trained ones, or its own checkpoint."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ..classes import CLASSES, ClassTable, Traits, default_traits
from ..data.dataset import Dataset
from ..errors import InputError
from ..model.architecture import Architecture
from ..model.network import Network
from ..model.weights import load_weights
from .checkpoint import Progress, load_checkpoint

_NEW_CLASS_HANDICAP = 2.0  # as a logit


@dataclass(frozen=True)
class Start:
    network: Network
    progress: Progress
    retained: Network | None = None  # whose answers are to be kept; see `retention`


def from_scratch(config: Architecture, datasets: Sequence[Dataset]) -> Start:
    return Start(Network(_with_classes_of(config, datasets, [])).randomize(), Progress(origin=0))


def from_weights(path: Path, datasets: Sequence[Dataset], forget: bool) -> Start:
    """The paper's method has no way to retain, so its weights always `forget`."""
    old = load_weights(path)
    retain = old.config.class_head and not forget
    origin = zlib.crc32(path.read_bytes(), retain)
    return Start(continued_network(old, datasets, retain), Progress(origin=origin), old if retain else None)


def resumed(start: Start, checkpoint: Path, datasets: Sequence[Dataset]) -> Start:
    """Where the run that began with `start` has got to. Refuses the checkpoint of any other run."""
    network, progress = load_checkpoint(checkpoint)
    stored = network.config
    if progress.origin is None:  # format 1: such a run knew only its datasets' classes, and no boxes
        start = Start(start.network, progress)
        expected = _with_classes_of(start.network.config, datasets, [])
        is_same_run = stored == expected.with_classes(stored.classes, stored.traits)
        is_same_run &= set(stored.classes) == set(expected.classes)
    else:
        is_same_run = stored == start.network.config
    if not is_same_run:
        raise InputError(f"{checkpoint} is from a run with another recipe or other classes; name another --out")
    if progress.origin != start.progress.origin:
        raise InputError(
            f"{checkpoint} is from a run with another start (--weights, --from-scratch or --forget); name another --out"
        )
    return Start(network, progress, start.retained)


def continued_network(old: Network, datasets: Sequence[Dataset], keep_classes: bool) -> Network:
    """With the weights of `old` and the datasets' classes. Its own stay too, under their ids, if `keep_classes`."""
    new = Network(_with_classes_of(old.config, datasets, [old.config] if keep_classes else [])).randomize()
    new.attachment = old.attachment
    state = new.state_dict()
    with torch.no_grad():
        for name, value in old.state_dict().items():
            layer = name.partition(".")[0]
            if layer in ("sphere_out", "semantic_out"):
                before = old.output_names(layer)
                after = new.output_names(layer)
                for output in set(before) & set(after):
                    state[name][..., after.index(output)] = value[..., before.index(output)]
            elif name in state:
                state[name].copy_(value)
        if keep_classes and old.config.background_classes:
            _begin_as_background(new, old.config)
    return new


def _begin_as_background(network: Network, old: Architecture) -> None:
    """A new class used to be clutter, the last background class, so its points' scores begin just under that one's."""
    layer = network.semantic_out
    assert layer.bias is not None
    outputs = network.output_names("semantic_out")
    source = outputs.index(old.background_classes[-1])
    added = [outputs.index(name) for name in network.config.classes if name not in old.classes]
    layer.weight[:, added] = layer.weight[:, [source]]
    layer.bias[added] = layer.bias[source] - _NEW_CLASS_HANDICAP


def _with_classes_of(config: Architecture, datasets: Sequence[Dataset], kept: Sequence[Architecture]) -> Architecture:
    tables: list[ClassTable] = [*kept, *datasets]
    classes = [name for each in kept for name in each.classes]
    classes += [name for dataset in datasets for name in dataset.object_classes]
    classes += [name for dataset in datasets for name in dataset.background_classes]
    if not kept and set(CLASSES) <= set(classes):  # so that the usual classes have their usual ids
        classes = [*CLASSES, *classes]
    classes = list(dict.fromkeys(classes))
    traits: dict[str, Traits] = {}
    for table in tables:
        for name, stated in table.traits.items():
            if name not in traits or stated != default_traits(name):  # what was stated goes before what a name suggests
                traits[name] = stated
    if both := traits.keys() & {name for table in tables for name in table.background_classes}:
        raise InputError(f"{min(both)!r} is an object in one dataset or the weights, and background in another")
    boxed = {name for each in kept for name in each.boxed_classes}
    boxed |= {name for dataset in datasets if dataset.has_boxes and config.class_head for name in dataset.traits}
    return config.with_classes(classes, traits, [name for name in classes if name in boxed])
