"""The weights file: safetensors, with the format version, the architecture and the classes as metadata."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..classes import Traits, traits_by_name
from ..errors import InputError
from ..util.files import atomic_write
from .architecture import Architecture
from .network import Attachment, Network

FORMAT = 2
SHIPPED = Path(__file__).with_name("default.safetensors")
_KEY = "sphere_rpn"
_ATTACHED = "attachment/"  # before the names of those tensors


def write_tensors(path: Path, network: Network, tensors: dict[str, Tensor]) -> None:
    """With the network's architecture and attachment."""
    described: dict[str, Any] = {"format": FORMAT, "architecture": asdict(network.config)}
    if network.attachment:
        described["attachment"] = network.attachment.description
        tensors = tensors | {_ATTACHED + name: value for name, value in network.attachment.tensors.items()}
    description = json.dumps(described)
    with atomic_write(path) as partial:
        partial.write_bytes(
            save({name: value.cpu().contiguous() for name, value in tensors.items()}, {_KEY: description})
        )


def read_tensors(path: Path) -> tuple[Architecture, dict[str, Tensor], Attachment | None]:
    if not path.is_file():
        raise InputError(f"there is no weights file at {path}")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if _KEY not in metadata:
                raise InputError(f"{path} holds another program's weights")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        description = json.loads(metadata[_KEY])
        if description["format"] > FORMAT:
            raise InputError(f"{path} has the newer format {description['format']}; upgrade this package to read it")
        return _architecture(description), tensors, _attachment(description, tensors)
    except (SafetensorError, json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a safetensors file: {error}") from error


def _architecture(description: dict[str, Any]) -> Architecture:
    stored = description["architecture"].items()
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in stored}
    if description["format"] == 1:  # objects came first, and had no traits
        objects = fields.pop("object_classes")
        fields["classes"] = objects + fields.pop("background_classes")
        fields["traits"] = traits_by_name(objects)
    else:
        fields["traits"] = {name: Traits(**traits) for name, traits in fields["traits"].items()}
    return Architecture(**fields)


def _attachment(description: dict[str, Any], tensors: dict[str, Tensor]) -> Attachment | None:
    if "attachment" not in description:
        return None
    attached = {name.removeprefix(_ATTACHED): value for name, value in tensors.items() if name.startswith(_ATTACHED)}
    return Attachment(description["attachment"], attached)


def save_weights(path: Path, network: Network) -> None:
    """Convolutions are stored in half precision."""
    tensors = {name: value.half() if value.dim() > 1 else value for name, value in network.state_dict().items()}
    write_tensors(path, network, tensors)


def load_weights(path: Path = SHIPPED) -> Network:
    """From a weights file, or from a checkpoint, which is one with more tensors in it."""
    config, tensors, attachment = read_tensors(path)
    try:
        network = Network(config)
        network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: its tensors do not fit its architecture") from error
    if not all(torch.isfinite(value.sum(dtype=torch.float64)) for value in tensors.values()):
        raise InputError(f"{path} is damaged: it holds values that are not finite")
    network.attachment = attachment
    return network
