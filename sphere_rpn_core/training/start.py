"""The network that a run starts from."""

from collections.abc import Sequence

import torch

from ..classes import CLASSES, ClassTable, Traits, default_traits
from ..data.dataset import Dataset
from ..errors import InputError
from ..model.architecture import Architecture
from ..model.network import Network


def fresh_network(config: Architecture, datasets: Sequence[Dataset]) -> Network:
    return Network(_with_classes_of(config, datasets, [])).randomize()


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
    return new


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
