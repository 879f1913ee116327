"""The object map's objects, and those that move, as dictionaries like those of `builders`."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.rigid import yaw_rotation
from ..mapping.snapshot import MappedObject
from ..navigation.approach import Approach
from ..sensors.frame import DetectedFrame
from .builders import Message, Reusable, detection, header, pose, vector

_UNKNOWN_ANGLE = np.pi**2 / 3  # the variance of an angle that could be any; a hypothesis has only a position
_detections: WeakKeyDictionary[MappedObject, tuple[Message, Message]] = WeakKeyDictionary()


def objects(head: Message, mapped_objects: Sequence[MappedObject]) -> Message:
    return {"header": head, "detections": [_mapped_object(head, mapped) for mapped in mapped_objects]}


def found_object(head: Message, mapped: MappedObject, distance: float, approach: Approach) -> Message:
    return {
        "object": _mapped_object(head, mapped),
        "distance": distance,
        "approach": {"header": head, "pose": pose(approach.position, yaw_rotation(approach.yaw))},
        "approach_is_free": approach.free,
        "name": mapped.name,
        "pinned": mapped.pinned,
        "last_seen": header(mapped.last_seen, "")["stamp"],
        "front": vector(np.zeros(3) if mapped.front is None else mapped.front),
    }


def moving_objects(result: DetectedFrame) -> Message:
    head = header(result.posed.frame.stamp, result.fixed_frame)
    moving = [
        {
            "object": detection(head, each.label, each.score, each.box.center, each.box, str(each.id)),
            "velocity": vector(each.velocity),
        }
        for each in result.moving
    ]
    return {"header": head, "objects": moving}


def _mapped_object(head: Message, mapped: MappedObject) -> Message:
    if mapped not in _detections:
        covariance = np.diag([0, 0, 0, *[_UNKNOWN_ANGLE] * 3])
        covariance[:3, :3] = mapped.covariance
        place = {"pose": pose(mapped.box.center), "covariance": covariance.ravel()}
        message = detection(head, mapped.label, mapped.score, mapped.box.center, mapped.box, str(mapped.id))
        message["results"] = [
            {"hypothesis": {"class_id": label, "score": float(score)}, "pose": place}
            for label, score in ({mapped.label: mapped.score} | mapped.hypotheses).items()
        ]
        _detections[mapped] = message, {}
    message, memo = _detections[mapped]
    return Reusable(message | {"header": head}, memo)
