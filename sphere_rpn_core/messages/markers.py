"""Markers for RViz, as dictionaries like those of `builders`. Each array replaces the last, so none goes stale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..classes import color_of
from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..mapping.snapshot import MappedObject
from ..overlay.layout import place_names
from ..sensors.frame import DetectedFrame
from ..util.arrays import Array
from .builders import Message, header, pose, vector
from .view_frames import ground_pose

_SPHERE = 2
_LINE_LIST = 5
_POINTS = 8
_TEXT = 9
_DELETE_ALL = 3
_LIFETIME = {"sec": 3, "nanosec": 0}  # so that a frame's markers go when its sensor falls silent

_LINE_WIDTH = 0.015  # metres
_TEXT_HEIGHT = 0.13
_LETTER_WIDTH = 0.47 * _TEXT_HEIGHT  # on average, in RViz's font
_SPACE_WIDTH = 0.05  # RViz makes it a metre unless told
_NAME_ABOVE = 0.16  # its box
_PLATE = {"r": 0.08, "g": 0.08, "b": 0.1, "a": 0.8}
_WHITE = {"r": 1.0, "g": 1.0, "b": 1.0, "a": 1.0}

# The view that config/detector.rviz opens with, in the sensor's ground frame. Names are kept apart as seen from there.
VIEW_FOCUS = np.array([2.2, 0, 0.5])
VIEW_DISTANCE = 6.0
VIEW_PITCH = 0.6
_VIEW_AXES = np.array(
    [[0, -1, 0], [-np.sin(VIEW_PITCH), 0, -np.cos(VIEW_PITCH)], [np.cos(VIEW_PITCH), 0, -np.sin(VIEW_PITCH)]]
)  # right, down and forward
# A plate stays level on the screen only if its y leans back with the view; a little less suits other views too.
_PLATE_AXES = Rotation.from_euler("y", 0.8 * VIEW_PITCH).as_matrix()[:, [1, 2, 0]]
_NEAREST_DEPTH = 1.0  # metres from the viewer; a nearer name is out of view
_NAMES_KEPT_APART = 40  # those nearest to the view's focus


class _Named(NamedTuple):
    id: int
    label: str
    text: str
    box: Box


def frame_markers(results: Sequence[DetectedFrame], mapped: Sequence[MappedObject]) -> Message:
    """The newest result of each sensor. Objects that `map_markers` shows too go into namespaces of their own."""
    markers: list[Message] = [{"action": _DELETE_ALL}]
    mapped_ids = {str(each.id) for each in mapped}
    for result in results:
        posed = result.posed
        common = {"header": header(posed.frame.stamp, posed.frame.frame_id.lstrip("/")), "lifetime": _LIFETIME}
        new: list[_Named] = []
        known: list[_Named] = []
        for found, identity in zip(result.found.objects, result.ids, strict=True):
            named = _Named(len(markers), found.label, f"{found.label} {found.score:.0%}", found.box)
            (known if identity in mapped_ids else new).append(named)
            ball = {"type": _SPHERE, "pose": pose(found.center), "scale": vector([2 * found.radius] * 3)}
            markers.append(common | ball | {"ns": "spheres", "id": named.id, "color": _color(found.label, 0.2)})
        beside = _in_cloud_frame(mapped, posed.to_fixed) if new and posed.to_fixed is not None else []
        ground = ground_pose(posed)
        markers += _boxes_and_names(common, "", new, ground, beside)
        markers += _boxes_and_names(common, "mapped_", known, ground)
    return {"markers": markers}


def map_markers(head: Message, objects: Sequence[MappedObject], ground: Array) -> Message:
    """`ground` (4, 4) is the pose of the sensor's ground frame in the map's."""
    named = [_of_map(mapped) for mapped in objects]
    common = {"header": head, "frame_locked": True}
    return {"markers": [{"action": _DELETE_ALL}, *_boxes_and_names(common, "", named, ground)]}


def _of_map(mapped: MappedObject) -> _Named:
    return _Named(mapped.id, mapped.label, mapped.name or f"{mapped.label} #{mapped.id}", mapped.box)


def _in_cloud_frame(mapped: Sequence[MappedObject], to_fixed: Array) -> list[_Named]:
    to_cloud = np.linalg.inv(to_fixed)
    return [_of_map(each)._replace(box=each.box.transformed(to_cloud)) for each in mapped]


def _boxes_and_names(
    common: Message, prefix: str, objects: Sequence[_Named], ground: Array, beside: Sequence[_Named] = ()
) -> list[Message]:
    """The names also keep clear of those `beside`, which another array shows."""
    everything = [*beside, *objects]
    anchors = _anchors(everything, ground)
    places = _name_places(everything, anchors, ground)
    facing = pose(np.zeros(3), ground[:3, :3] @ _PLATE_AXES)["orientation"]
    markers = []
    for named, anchor, place in zip(objects, anchors[len(beside) :], places[len(beside) :], strict=True):
        box = named.box
        stem = [anchor, place - ground[:3, 2] * _TEXT_HEIGHT / 2]
        outline = {
            "ns": f"{prefix}boxes",
            "id": named.id,
            "type": _LINE_LIST,
            "pose": pose(box.center),
            "scale": vector([_LINE_WIDTH, 0, 0]),
            "color": _color(named.label, 1.0),
            "points": [vector(end) for end in np.concatenate([box.edges().reshape(-1, 3), stem]) - box.center],
        }
        name = {"ns": f"{prefix}names", "pose": {"position": vector(place), "orientation": facing}}
        text = {"id": named.id, "type": _TEXT, "scale": vector([_SPACE_WIDTH, 0, _TEXT_HEIGHT]), "color": _WHITE}
        # RViz draws a point as a rectangle that faces the viewer, upright along y, and text over it if translucent.
        plate = {"id": -1 - named.id, "type": _POINTS, "scale": vector([*_plate_size(named), 0]), "color": _PLATE}
        markers.append(common | outline)
        markers.append(common | name | text | {"text": named.text})
        markers.append(common | name | plate | {"points": [vector([0, 0, 0])]})
    return markers


def _anchors(objects: Sequence[_Named], ground: Array) -> Array:
    """(N, 3) on the rim of each box's top, on the viewer's side, where nothing that stands on it hides a name."""
    boxes = [named.box for named in objects]
    centers = np.reshape([box.center for box in boxes], (-1, 3))
    halves = np.reshape([box.size / 2 for box in boxes], (-1, 3))
    rotations = np.reshape([box.rotation for box in boxes], (-1, 3, 3))
    backward = -ground[:3, 0] @ rotations[..., :2]  # in each box's own x and y
    to_rim = backward / (np.abs(backward) / halves[:, :2]).max(1, keepdims=True)
    return np.asarray(centers + np.einsum("nij,nj->ni", rotations, np.column_stack([to_rim, halves[:, 2]])))


def _name_places(objects: Sequence[_Named], anchors: Array, ground: Array) -> Array:
    """(N, 3) above the anchors, moved aside where names would cover each other in RViz's first view."""
    places = np.asarray(anchors + ground[:3, 2] * _NAME_ABOVE)
    axes = _VIEW_AXES @ ground[:3, :3].T
    from_focus = (places - transform_points(ground, VIEW_FOCUS)) @ axes.T
    near = np.sort(np.linalg.norm(from_focus, axis=1).argsort()[:_NAMES_KEPT_APART])
    depth = (from_focus[near, 2:] + VIEW_DISTANCE).clip(_NEAREST_DEPTH)
    sizes = np.reshape([_plate_size(objects[index]) for index in near], (-1, 2))
    on_screen = from_focus[near, :2] / depth
    places[near] += (place_names(on_screen, sizes / depth) - on_screen) * depth @ axes[:2]
    return places


def _plate_size(named: _Named) -> tuple[float, float]:
    return (len(named.text) + 1) * _LETTER_WIDTH, 1.2 * _TEXT_HEIGHT


def _color(label: str, opacity: float) -> Message:
    return dict(zip("rgba", (*(channel / 255 for channel in color_of(label)), opacity), strict=True))
