"""From the core's dictionaries to rclpy's messages."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from sphere_rpn_core.messages.builders import Reusable


@cache
def message_type(name: str) -> Any:
    """By "package/Name" or "package/msg/Name"."""
    package, *_, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def filled(message: Any, values: dict[str, Any]) -> Any:
    for name, value in values.items():
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        elif isinstance(value, list) and value:
            element = message_type(message.get_fields_and_field_types()[name].removeprefix("sequence<").rstrip(">"))
            getattr(message, name).extend(_element(element, item) for item in value)
        elif isinstance(value, np.ndarray):  # rclpy checks anything but an array.array byte by byte
            raw = array.array(value.dtype.char)
            raw.frombytes(value.view(np.uint8).data)
            setattr(message, name, raw)
        else:
            setattr(message, name, value)
    return message


def _element(kind: Any, values: dict[str, Any]) -> Any:
    if not isinstance(values, Reusable):
        return filled(kind(), values)
    if "rclpy" not in values.memo:
        values.memo["rclpy"] = filled(kind(), values)
    return filled(values.memo["rclpy"], {"header": values["header"]})
