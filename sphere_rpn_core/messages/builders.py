"""The outputs as ROS messages in plain dictionaries, which the node and bag replay each turn into their own types.

Fields that are left out keep their defaults.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..classes import color_of
from ..cloud.cloud import Cloud, point_columns
from ..cloud.pointcloud2 import message_fields, packed_color
from ..errors import InputError
from ..geometry.boxes import Box
from ..geometry.rigid import pose_values
from ..navigation.keepout import Keepout
from ..sensors.frame import DetectedFrame, Frame
from ..util.arrays import Array
from ..util.time import SECOND

Message = dict[str, Any]
UNLABELED = 65535
_UNLABELED_COLOR = (0, 0, 0)


class Reusable(Message):
    """A message that comes again with only its header changed. A sink may keep its own form of it in `memo`."""

    def __init__(self, fields: Message, memo: dict[str, Any]) -> None:
        super().__init__(fields)
        self.memo = memo


def header(stamp: int, frame_id: str) -> Message:
    return {"stamp": {"sec": stamp // SECOND, "nanosec": stamp % SECOND}, "frame_id": frame_id}


def header_of(frame: Frame) -> Message:
    return header(frame.stamp, frame.frame_id)


def vector(values: Sequence[float] | Array) -> Message:
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(position: Sequence[float] | Array, rotation: Array | None = None) -> Message:
    quaternion = (0, 0, 0, 1) if rotation is None else Rotation.from_matrix(rotation).as_quat()
    return {"position": vector(position), "orientation": vector(quaternion)}


def detection(head: Message, label: str, score: float, center: Array, bounds: Box | float, identity: str) -> Message:
    """`bounds` is a box, or the radius of a sphere about `center`."""
    if isinstance(bounds, Box):
        bbox = {"center": pose(bounds.center, bounds.rotation), "size": vector(bounds.size)}
    else:
        bbox = {"center": pose(center), "size": vector([2 * bounds] * 3)}
    result = {"hypothesis": {"class_id": label, "score": float(score)}, "pose": {"pose": pose(center)}}
    return {"header": head, "results": [result], "bbox": bbox, "id": identity}


def read_vector(message: Any) -> Array:
    """(3,) from a real Point or Vector3."""
    return np.array([message.x, message.y, message.z])


def read_detection(message: Any) -> tuple[str, float, Array, Box, str]:
    """The arguments of `detection`, from a real Detection3D."""
    if not len(message.results):
        raise InputError("a Detection3D has no results, and so no class")
    best = max((result.hypothesis for result in message.results), key=lambda hypothesis: hypothesis.score)
    orientation = message.bbox.center.orientation
    quaternion = [orientation.x, orientation.y, orientation.z, orientation.w]
    rotation = Rotation.from_quat(quaternion).as_matrix() if any(quaternion) else np.eye(3)  # all zero if left unset
    box = Box(read_vector(message.bbox.center.position), read_vector(message.bbox.size), rotation)
    return best.class_id, best.score, box.center, box, message.id


def transforms(stamp: int, links: Sequence[tuple[str, str, Array]]) -> Message:
    """A TFMessage from parents, children and (4, 4) matrices."""
    stamped = []
    for parent, child, matrix in links:
        values = pose_values(matrix)
        transform = {"translation": vector(values[:3]), "rotation": vector(values[3:])}
        stamped.append({"header": header(stamp, parent), "child_frame_id": child, "transform": transform})
    return {"transforms": stamped}


def detections(result: DetectedFrame, bbox: str) -> Message:
    head = header_of(result.posed.frame)
    messages = []
    for found, identity in zip(result.found.objects, result.ids, strict=True):
        bounds = found.box if bbox == "box" else found.radius
        messages.append(detection(head, found.label, found.score, found.center, bounds, identity))
    return {"header": head, "detections": messages}


def spheres(result: DetectedFrame) -> Message:
    messages = []
    for found, identity in zip(result.found.objects, result.ids, strict=True):
        sphere = {"center": vector(found.center), "radius": found.radius}
        messages.append(sphere | {"class_id": found.label, "score": found.score, "id": identity})
    return {"header": header_of(result.posed.frame), "spheres": messages}


def labeled_points(result: DetectedFrame, classes: Sequence[str]) -> Message:
    frame = result.posed.frame
    found = result.found
    palette = packed_color(np.array([*map(color_of, classes), _UNLABELED_COLOR], np.uint8))
    columns = point_columns(frame.cloud.xyz, None)
    columns["rgb"] = palette.take(found.semantic)  # -1 takes the last colour...
    columns["label"] = found.semantic.astype(np.uint16)  # ...and wraps to UNLABELED
    columns["instance"] = found.instance.astype(np.int16)
    return {"header": header_of(frame), **message_fields(Cloud.of(columns, height=len(frame.cloud.records)))}


def points(frame: Frame, xyz: Array) -> Message:
    return {"header": header_of(frame), **message_fields(Cloud.of(point_columns(xyz, None))), "is_dense": True}


def label_info(classes: Sequence[str], threshold: float) -> Message:
    return {
        "class_map": [{"class_id": index, "class_name": name} for index, name in enumerate(classes)],
        "threshold": threshold,
    }


def occupancy_grid(head: Message, mask: Keepout) -> Message:
    height, width = mask.cost.shape
    info = {"resolution": mask.resolution, "width": width, "height": height, "origin": pose([*mask.origin, 0])}
    return {"header": head, "info": info, "data": mask.cost.ravel()}
