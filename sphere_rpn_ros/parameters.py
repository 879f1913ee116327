"""The core's settings as ROS parameters."""

from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from sphere_rpn_core import InputError
from sphere_rpn_core.pipeline.settings import PARAMETER_TYPES, Settings
from sphere_rpn_core.util.text import split_csv


def declare(node: Node) -> Settings:
    values = {}
    for declared in fields(Settings):
        about = declared.metadata
        limits = about["limits"]
        # Typed dynamically, since people write 1 for 1.0, and lists for what is separated by commas.
        descriptor = ParameterDescriptor(
            description=about["description"], read_only=not about["live"], dynamic_typing=True
        )
        if isinstance(declared.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=limits[0], to_value=limits[1])]
        elif isinstance(declared.default, int):
            descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1])]
        elif limits:
            descriptor.additional_constraints = " or ".join(limits)
        values[declared.name] = node.declare_parameter(declared.name, declared.default, descriptor).value
    settings = Settings(**as_settings(values))
    _check_topics(node, settings)
    return settings


def _check_topics(node: Node, settings: Settings) -> None:
    for name in ("points", "depth", "color", "camera_info"):
        for topic in split_csv(getattr(settings, name)):
            try:
                node.resolve_topic_name(topic)
            except Exception as error:  # rclpy has several kinds, one of them private
                raise InputError(f"{name} is {topic!r}, which is not a valid topic name") from error


def as_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Those of the parameters that are settings, each in its setting's type."""
    return {name: _typed(name, value) for name, value in values.items() if name in PARAMETER_TYPES}


def _typed(name: str, value: Any) -> Any:
    kind = PARAMETER_TYPES[name]
    if kind is str and (value is None or isinstance(value, list)):
        return ",".join(map(str, value or ()))
    if type(value) is kind or (kind, type(value)) in ((float, int), (str, int), (str, float)):
        return kind(value)
    wanted = {str: "text", float: "a number", int: "a whole number"}[kind]
    raise InputError(f"{name} is {value!r}; it must be {wanted}")
