"""What reads the picture travels in the weights file, as the network's attachment."""

from dataclasses import asdict
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..classes import Traits
from ..errors import InputError
from ..model.network import Attachment
from .head import PictureHead
from .taught import Examples, PatchCoder, TaughtClass

_INT8_MAX = 127


class Negatives(NamedTuple):
    """Patches of ordinary rooms, against which a new class is taught."""

    codes: Tensor  # (N, code)
    is_named: Tensor  # (N,) whether it is known what the patch shows; the others may show the new class itself


class PictureHeads(NamedTuple):
    semantic: PictureHead
    coder: PatchCoder
    negatives: Negatives
    taught: tuple[TaughtClass, ...] = ()


def attachment_of(heads: PictureHeads) -> Attachment:
    tensors = {f"head.{name}": value.half() for name, value in heads.semantic.state_dict().items()}
    tensors |= {f"coder.{name}": value.half() for name, value in heads.coder._asdict().items()}
    tensors["negatives.codes"] = _packed(heads.negatives.codes)
    tensors["negatives.is_named"] = heads.negatives.is_named
    described = []
    for number, taught in enumerate(heads.taught):
        tensors[f"taught.{number}.weights"] = taught.weights
        tensors[f"taught.{number}.codes"] = _packed(taught.examples.codes)
        tensors[f"taught.{number}.share"] = taught.examples.share
        tensors[f"taught.{number}.frame"] = taught.examples.frame
        described.append(
            {
                "name": taught.name,
                "traits": asdict(taught.traits),
                "structure_veto": taught.structure_veto,
                "heights": taught.heights,
                "radii": taught.radii,
            }
        )
    return Attachment({"head_classes": list(heads.semantic.classes), "taught": described}, tensors)


def heads_of(attachment: Attachment) -> PictureHeads:
    description, tensors = attachment
    try:
        head = PictureHead(tuple(description["head_classes"]))
        head.load_state_dict({name: tensors[f"head.{name}"] for name in head.state_dict()})
        return PictureHeads(
            semantic=head.eval().requires_grad_(False),
            coder=PatchCoder(tensors["coder.mean"].float(), tensors["coder.projection"].float()),
            negatives=Negatives(_unpacked(tensors["negatives.codes"]), tensors["negatives.is_named"]),
            taught=tuple(_taught(entry, tensors, f"taught.{n}") for n, entry in enumerate(description["taught"])),
        )
    except (LookupError, RuntimeError, TypeError) as error:
        raise InputError("the weights file is damaged: the part that reads pictures is incomplete") from error


def _taught(entry: dict[str, Any], tensors: dict[str, Tensor], prefix: str) -> TaughtClass:
    codes = _unpacked(tensors[f"{prefix}.codes"])
    return TaughtClass(
        name=entry["name"],
        traits=Traits(**entry["traits"]),
        weights=tensors[f"{prefix}.weights"],
        structure_veto=entry["structure_veto"],
        heights=entry["heights"] and (entry["heights"][0], entry["heights"][1]),
        radii=(entry["radii"][0], entry["radii"][1]),
        examples=Examples(codes, tensors[f"{prefix}.share"], tensors[f"{prefix}.frame"]),
    )


def _packed(codes: Tensor) -> Tensor:
    """Codes are unit vectors, so each may be scaled to fill a byte."""
    return (codes * (_INT8_MAX / codes.abs().amax(1, keepdim=True))).round().to(torch.int8)


def _unpacked(packed: Tensor) -> Tensor:
    return normalize(packed.float(), dim=1)
