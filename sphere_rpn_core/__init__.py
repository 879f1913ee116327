"""Detects the objects in an indoor point cloud. Imports no ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .detector import Detector
    from .results import Box, DetectedObject, Detections

__all__ = ["Box", "DetectedObject", "Detections", "Detector", "InputError"]


def __getattr__(name: str) -> Any:
    """Imports torch only when it is needed, so that `sphere-rpn --help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        module = import_module(".detector" if name == "Detector" else ".results", __name__)
    except AttributeError as error:  # Python would report it as "cannot import name", without the cause
        raise ImportError(f"a library that {__name__} needs failed to load: {error}") from error
    return getattr(module, name)
