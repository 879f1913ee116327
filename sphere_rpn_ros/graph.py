"""The sensors' topics that somebody publishes."""

import time
from functools import cache

from rclpy.node import Node

from sphere_rpn_core.messages.topics import is_sensor_topic
from sphere_rpn_core.sensors.camera_topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ImageTopics

CLOUD = "sensor_msgs/msg/PointCloud2"
_KINDS = (CLOUD, IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, "tf2_msgs/msg/TFMessage")
_DISCOVERY = 1.0  # seconds after a new topic for which more may still appear


class Graph:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._take(self._published())

    @property
    def is_settled(self) -> bool:
        return time.monotonic() > self._changed + _DISCOVERY

    def refresh(self) -> None:
        types = self._published()
        if types != self.types:
            self._take(types)

    def is_ours(self, topic: str) -> bool:
        """Whether it is under the node's namespace, and so not another robot's."""
        return topic.startswith(self._node.get_namespace().rstrip("/") + "/")

    def _take(self, types: dict[str, str]) -> None:
        self.types = types
        self._changed = time.monotonic()
        images = ImageTopics(types)
        self.clouds = sorted(topic for topic, kind in types.items() if kind == CLOUD)
        self.cameras = images.cameras()
        self.complete = cache(images.complete)

    def _published(self) -> dict[str, str]:
        return {
            topic: kind
            for topic, kinds in self._node.get_topic_names_and_types()
            for kind in kinds
            if kind in _KINDS and is_sensor_topic(topic) and self._node.count_publishers(topic)
        }
