"""Ground truth for bags: objects as a class at a place."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..classes import known_class, spelling
from ..cloud.checks import valid_points
from ..cloud.cloud import Cloud
from ..errors import InputError
from ..util.arrays import Array
from ..util.yaml_file import read_yaml, refuse_unknown_keys

_WELL_SEEN = 0.005  # of a cloud's valid points; an object with fewer may be found, but need not be
_EXTENT_PERCENTILES = (2, 98)  # so that stray points do not move an object's center


class Annotation(NamedTuple):
    """A true object or a detected one."""

    label: str
    position: Array  # (3,); z is NaN where the truth gives none
    id: str = ""
    score: float = 1.0
    optional: bool = False  # a true object that it is no fault to miss or to find
    name: str = ""  # what its author calls it


def read_truth(path: Path, classes: Sequence[str]) -> list[Annotation]:
    """A YAML list of objects in the map's frame; docs/bags.md has the format."""
    content = _lowered(read_yaml(path))
    if isinstance(content, dict):
        refuse_unknown_keys(path, content, ("objects",))
        content = content.get("objects")
    if not isinstance(content, list) or not content:
        raise InputError(f"{path} must list objects, such as: - {{class: chair, position: [1.5, 2.0]}}")
    annotations = []
    for number, written in enumerate(content, 1):
        where = f"{path}, object {number}"
        entry = _lowered(written)
        refuse_unknown_keys(where, entry, ("class", "position", "optional", "name"))
        if "class" not in entry or not isinstance(entry.get("optional", False), bool):
            raise InputError(f"{where} needs a `class`, and `optional` must be true or false")
        if isinstance(entry["class"], bool):
            raise InputError(f"{where} has a class that YAML reads as true or false; put its name in quotes")
        try:
            label = known_class(str(entry["class"]), classes)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        position = _position(where, entry.get("position"))
        name = str(entry.get("name") or "")
        annotations.append(Annotation(label, position, str(number), optional=entry.get("optional", False), name=name))
    return annotations


def _lowered(mapping: Any) -> Any:
    return {spelling(str(key)): value for key, value in mapping.items()} if isinstance(mapping, dict) else mapping


def _position(where: str, written: Any) -> Array:
    values = _lowered(written)
    try:
        listed = [values[axis] for axis in "xyz"[: len(values)]] if isinstance(values, dict) else values
        numbers = [float(value) for value in listed]
    except (TypeError, ValueError, KeyError, OverflowError):
        numbers = []
    if isinstance(values, str) or len(numbers) not in (2, 3) or not np.isfinite(numbers).all():
        raise InputError(
            f"{where} has the position {written!r}; write [x, y] or [x, y, z] in metres, with decimal points"
        )
    return np.array([*numbers, np.nan][:3])


def annotations_in_cloud(cloud: Cloud, classes: Sequence[str], object_classes: Sequence[str]) -> list[Annotation]:
    """From fields `label`, an index into `classes`, and `instance`, from 1."""
    label = cloud.field("label")
    instance = cloud.field("instance")
    if label is None or instance is None:
        raise InputError(
            "there is no ground truth: pass --truth, or record clouds with the fields `label` and `instance`"
        )
    valid = valid_points(cloud.xyz)
    is_object = np.isin(label, [classes.index(name) for name in object_classes]) & (instance > 0)
    rows = np.flatnonzero(valid & is_object.ravel())
    keys = instance.ravel()[rows].astype(np.int64) * len(classes) + label.ravel()[rows].astype(np.int64)
    annotations = []
    for key in np.unique(keys):
        points = cloud.xyz[rows[keys == key]]
        center = np.percentile(points, _EXTENT_PERCENTILES, axis=0).mean(0)
        is_optional = len(points) < _WELL_SEEN * valid.sum()
        number, index = divmod(key, len(classes))
        annotations.append(
            Annotation(classes[index], center, str(key), optional=is_optional, name=f"instance {number}")
        )
    return annotations
