"""The message types that are read from bags and written to them."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

DEFINITIONS = Path(__file__).with_name("definitions")


@cache
def typestore(ros1: bool = False) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("tf2_msgs/msg/*.msg" if ros1 else "*/msg/*.msg"):
        store.register(get_types_from_msg(path.read_text(), path.relative_to(DEFINITIONS).with_suffix("").as_posix()))
    return store


def built(kind: str, values: dict[str, Any]) -> Any:
    """A message for rosbags from a dictionary of `messages.builders`, with ROS's defaults for what that leaves out."""
    if not values:
        return _default(kind)
    _constants, fields = typestore().fielddefs[kind]
    return typestore().types[kind](**{name: _field(field, values.get(name)) for name, field in fields})


@cache
def _default(kind: str) -> Any:
    return built(kind, {"w": 1.0})  # the one field whose default is not zero is a quaternion's


def _field(field: Any, value: Any) -> Any:
    node, details = field
    if node == Nodetype.NAME:
        return built(details, value or {})
    if node == Nodetype.BASE:
        empty = "" if details[0] == "string" else 0
        return empty if value is None else value
    (element_node, element), length = details
    if element_node == Nodetype.NAME:
        return [built(element, item) for item in value or ()]
    return np.zeros(length if node == Nodetype.ARRAY else 0, element[0]) if value is None else value
