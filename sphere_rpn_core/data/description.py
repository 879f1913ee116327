"""Reads the classes that a `dataset.yaml` lists, and what it says they are like."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..classes import BACKGROUND_CLASSES, CLASSES, Traits, known_class, spelling, traits_by_name
from ..errors import InputError
from ..util.yaml_file import refuse_unknown_keys
from .sample import UNLABELED

_USUAL_BACKGROUND = (*BACKGROUND_CLASSES, "ceiling", "background")


class ListedClasses(NamedTuple):
    names: dict[int, str]  # by the number that the labels use; several numbers may share a name
    traits: dict[str, Traits]  # of the classes of objects


def read_classes(path: Path, described: dict[str, Any]) -> ListedClasses:
    """`described` is the file as YAML reads it, which makes False of `no`. So names are taken as they were typed."""
    typed = next(document for document in yaml.load_all(path.read_bytes(), yaml.BaseLoader) if document)
    names = _numbered_names(path, described.get("classes"), typed.get("classes"))
    classes = list(dict.fromkeys(names.values()))
    named = typed["background"] if described.get("background") is not None else []
    named = named if isinstance(named, list) else [named]
    background = [known_class(str(name), classes) for name in named] or _USUAL_BACKGROUND
    traits = traits_by_name([name for name in classes if name not in background])
    if not traits:
        raise InputError(f"{path} names no class of objects")
    if stated := described.get("traits"):
        if not isinstance(stated, dict) or len(stated) != len(typed["traits"]):
            raise InputError(f"{path} needs `traits` by class, such as: traits: {{cart: {{moves: true}}}}")
        for name, values in zip(typed["traits"], stated.values(), strict=True):
            label = known_class(name, list(traits))
            traits[label] = with_stated_traits(traits[label], values, f"{path}, `traits` of {label},")
    return ListedClasses(names, traits)


def with_stated_traits(traits: Traits, stated: Any, where: str) -> Traits:
    """`stated` is what a user wrote at `where`: some of the fields of `Traits`, with their values."""
    refuse_unknown_keys(where, stated, tuple(asdict(traits)))
    for name, value in stated.items():
        if name == "max_width":
            if value is not None and not (type(value) in (int, float) and value > 0):
                raise InputError(f"{where} needs a number of metres in `max_width`, not {value!r}")
        elif not isinstance(value, bool):
            raise InputError(f"{where} needs true or false in `{name}`, not {value!r}")
    return replace(traits, **stated)


def _numbered_names(path: Path, listed: Any, typed: Any) -> dict[int, str]:
    numbers: list[Any] = []
    names: list[Any] = []
    if isinstance(listed, list):
        numbers = list(range(len(listed)))
        names = typed
    elif isinstance(listed, dict) and len(listed) == len(typed):
        numbers = list(listed)
        names = list(typed.values())
    has_numbers = all(isinstance(number, int) and 0 <= number < UNLABELED for number in numbers)
    has_names = all(isinstance(name, str) and name.strip() for name in names)
    if not (numbers and has_numbers and has_names):
        raise InputError(f"{path} needs `classes`: a list of names, or label numbers from 0 to 254 with their names")
    usual = {spelling(name): name for name in (*CLASSES, *_USUAL_BACKGROUND)}
    return {number: usual.get(spelling(name), name.strip()) for number, name in zip(numbers, names, strict=True)}
