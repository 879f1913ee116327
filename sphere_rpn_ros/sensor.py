"""A subscription to one cloud topic, which follows what its publishers offer."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from sphere_rpn_core.messages.topics import is_sensor_topic


def sensor_clouds(node: Node) -> list[str]:
    """The cloud topics that someone publishes."""
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if "sensor_msgs/msg/PointCloud2" in types and is_sensor_topic(topic) and node.count_publishers(topic)
    )


class Sensor:
    def __init__(self, node: Node, name: str, callback: Callable[[str, PointCloud2], None]) -> None:
        self._node, self.name, self._callback = node, name, callback
        self._named: str = node.resolve_topic_name(name)
        self.topic = self._named
        self._may_adopt = self._named == node.resolve_topic_name("points", only_expand=True)
        self._offer = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self.last_heard = time.monotonic()
        self._candidate: tuple[list[str], float] = ([], self.last_heard)
        self._subscribe()

    def _subscribe(self) -> None:
        qos = QoSProfile(depth=2, reliability=self._offer[0], durability=self._offer[1])
        self._subscription = self._node.create_subscription(PointCloud2, self.topic, self._heard, qos)

    def _heard(self, message: PointCloud2) -> None:
        self.last_heard = time.monotonic()
        self._callback(self.name, message)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def follow(self) -> None:
        """Call often. A reliable subscriber never hears a best-effort publisher; the reverse loses large clouds."""
        topic = self._wanted_topic()
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
        if not offers:
            return
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        offer = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if (topic, offer) != (self.topic, self._offer):
            why = f", the only cloud topic, since nobody publishes {self._named}" * (topic != self._named)
            self._node.get_logger().info(f"listening to {topic} ({offer[0].name.lower()}){why}")
            self.close()
            self.topic, self._offer = topic, offer
            self._subscribe()

    def _wanted_topic(self) -> str:
        if not self._may_adopt or self._node.count_publishers(self._named):
            return self._named
        namespace = self._node.get_namespace().rstrip("/") + "/"
        ours = [topic for topic in sensor_clouds(self._node) if topic.startswith(namespace)]
        if ours != self._candidate[0]:
            self._candidate = (ours, time.monotonic())
        settled = time.monotonic() > self._candidate[1] + 1  # discovery may not have shown all topics yet
        return ours[0] if len(ours) == 1 and settled else self.topic
