"""The message types that are read from bags and written to them."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

DEFINITIONS = Path(__file__).with_name("definitions")
_QUATERNION = "geometry_msgs/msg/Quaternion"


@cache
def typestore(ros1: bool = False) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("tf2_msgs/msg/*.msg" if ros1 else "*/msg/*.msg"):
        store.register(get_types_from_msg(path.read_text(), path.relative_to(DEFINITIONS).with_suffix("").as_posix()))
    return store


def built(kind: str, values: dict[str, Any]) -> Any:
    """A message for rosbags from a dictionary of `messages.builders`, with ROS's defaults for what that leaves out."""
    message_type, defaults, converters = _recipe(kind)
    converted = {name: convert(values[name]) for name, convert in converters if name in values}
    return message_type(**defaults | values | converted)


@cache
def _recipe(kind: str) -> tuple[Any, dict[str, Any], list[tuple[str, Callable[[Any], Any]]]]:
    """A type's class, its fields' defaults, and what builds those of its fields that are messages."""
    defaults: dict[str, Any] = {}
    converters: list[tuple[str, Callable[[Any], Any]]] = []
    fields: Any = typestore().fielddefs[kind][1]
    for name, (node, details) in fields:
        if node == Nodetype.BASE:
            defaults[name] = "" if details[0] == "string" else 0
        elif node == Nodetype.NAME:
            defaults[name] = built(details, {"w": 1.0} if details == _QUATERNION else {})
            converters.append((name, partial(built, details)))
        else:
            (element_node, element), length = details
            if element_node == Nodetype.NAME:
                defaults[name] = []
                converters.append((name, partial(_built_each, element)))
            else:
                defaults[name] = np.zeros(length if node == Nodetype.ARRAY else 0, element[0])
    return typestore().types[kind], defaults, converters


def _built_each(kind: str, items: list[dict[str, Any]]) -> list[Any]:
    return [built(kind, item) for item in items]
