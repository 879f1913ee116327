"""Recordings of the RealSense SDK and Viewer, which are bags with conventions of their own."""

import re
import struct
from typing import Any

import numpy as np

from ..geometry.rigid import pose_matrix, pose_values
from ..sensors.rgbd import RgbdStreams
from ..sensors.tf_buffer import TransformBuffer
from .reader import Bag, decoded
from .storage import Raw

_STREAM = re.compile(r"/device_\d+/sensor_\d+/[A-Za-z]+_\d+/")
_EXTRINSICS = "geometry_msgs/msg/Transform"
_UNIT_BYTES = 4


def is_sdk_topic(topic: str) -> bool:
    return _STREAM.match(topic) is not None


class SdkReader:
    """Its images name no frame, its extrinsics are bare transforms, and its depth unit stands in one of two places."""

    def __init__(self, bag: Bag, depth: str) -> None:
        device, sensor = depth.split("/")[1:3]
        units = [f"/{device}/{sensor}/option/{name}/value" for name in ("Depth Units", "Depth_Units")]
        extrinsics = [topic for topic in bag.of_kind(_EXTRINSICS) if topic.startswith(f"/{device}/")]
        self.topics = [*extrinsics, *(topic for topic in units if topic in bag.of_kind("std_msgs/msg/Float32"))]
        self.extrinsics = TransformBuffer()

    def read(self, raw: Raw, streams: RgbdStreams, has_named_unit: bool) -> Any:
        """The message as a ROS driver would have sent it."""
        unit = 0.0
        if raw.ros1 and raw.kind == "sensor_msgs/msg/Image":
            raw, unit = _without_unit(raw)
        message = decoded(raw)
        if raw.kind == _EXTRINSICS:
            self._add_extrinsics(raw.topic, message)
        elif raw.topic in self.topics:
            unit = message.data
        elif is_sdk_topic(raw.topic):
            message.header.frame_id = _frame_id(raw.topic)
        if unit > 0 and raw.topic != streams.topics.color and not has_named_unit:
            streams.depth_unit = unit
        return message

    def _add_extrinsics(self, topic: str, message: Any) -> None:
        """The message takes points from the reference stream whose number ends the topic, into the topic's stream."""
        shift = message.translation
        turn = message.rotation
        if is_sdk_topic(topic) and any((turn.x, turn.y, turn.z, turn.w)):
            from_reference = pose_matrix((shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w))
            reference = f"reference_{topic.rpartition('/')[2]}"
            self.extrinsics.add(reference, _frame_id(topic), 0, pose_values(np.linalg.inv(from_reference)), static=True)


def _frame_id(topic: str) -> str:
    _, device, _, stream = topic.split("/")[:4]
    return f"{device}_{stream.lower()}_optical_frame"


def _without_unit(raw: Raw) -> tuple[Raw, float]:
    """Newer versions put a float after the pixels: the depth unit in metres, or 0."""
    end = 12  # after the sequence number and the stamp
    try:
        for fixed_bytes in (0, 8, 5):  # before each field of variable length: the frame, the encoding, the pixels
            end += fixed_bytes
            end += 4 + struct.unpack_from("<I", raw.data, end)[0]
    except struct.error:
        return raw, 0.0  # damaged, as decoding will say
    if len(raw.data) != end + _UNIT_BYTES:
        return raw, 0.0
    return raw._replace(data=raw.data[:end]), struct.unpack_from("<f", raw.data, end)[0]
