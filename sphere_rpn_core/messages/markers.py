"""Markers for RViz, as dictionaries like those of `messages`. Each array replaces the last, so none goes stale."""

from collections.abc import Sequence

from ..classes import color_of
from ..geometry.boxes import Box
from ..mapping.snapshot import MappedObject
from ..sensors.frame import DetectedFrame
from .builders import Message, header, pose, vector

_SPHERE, _LINE_LIST, _TEXT = 2, 5, 9
_DELETE_ALL = 3
_LIFETIME = {"sec": 3, "nanosec": 0}  # so that a frame's markers go when its sensor falls silent


def frame_markers(results: Sequence[DetectedFrame]) -> Message:
    """The newest result of each sensor."""
    markers: list[Message] = [{"action": _DELETE_ALL}]
    for result in results:
        frame = result.posed.frame
        head = header(frame.stamp, frame.frame_id.lstrip("/"))
        for found in result.found.objects:
            common = {"header": head, "id": len(markers), "lifetime": _LIFETIME}
            ball = {"type": _SPHERE, "pose": pose(found.center), "scale": vector([2 * found.radius] * 3)}
            markers.append(common | ball | {"ns": "spheres", "color": _color(found.label, 0.2)})
            markers += _box_and_name(common, found.box, found.label, f"{found.label} {found.score:.2f}")
    return {"markers": markers}


def map_markers(head: Message, objects: Sequence[MappedObject]) -> Message:
    markers: list[Message] = [{"action": _DELETE_ALL}]
    for mapped in objects:
        common = {"header": head, "id": mapped.id, "frame_locked": True}
        markers += _box_and_name(common, mapped.box, mapped.label, f"{mapped.label} {mapped.id}")
    return {"markers": markers}


def _box_and_name(common: Message, box: Box, label: str, text: str) -> list[Message]:
    above = box.center + box.rotation[:, 2] * (box.size[2] / 2 + 0.1)
    edges = [vector(end) for end in box.edges().reshape(-1, 3) - box.center]
    common = common | {"color": _color(label, 1.0)}
    outline = {"type": _LINE_LIST, "pose": pose(box.center), "scale": vector([0.015, 0, 0]), "points": edges}
    name = {"type": _TEXT, "pose": pose(above), "scale": vector([0, 0, 0.14]), "text": text}
    return [common | outline | {"ns": "boxes"}, common | name | {"ns": "names"}]


def _color(label: str, opacity: float) -> Message:
    return dict(zip("rgba", (*(channel / 255 for channel in color_of(label)), opacity), strict=True))
