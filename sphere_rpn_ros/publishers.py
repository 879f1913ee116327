"""The node's output topics, as the core's `Sink`."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sphere_rpn_core.messages.builders import Message
from sphere_rpn_core.messages.topics import LATCHED, PER_SENSOR

from .convert import filled, message_type


class Publishers:
    def __init__(self, node: Node, types: dict[str, str]) -> None:
        self._publishers = {
            topic: node.create_publisher(message_type(kind), f"~/{topic}", _qos(topic, kind))
            for topic, kind in types.items()
        }

    def wants(self, topic: str) -> bool:
        return topic == "detections" or self._publishers[topic].get_subscription_count() > 0

    def wants_navigation(self) -> bool:
        return any(self.wants(topic) for topic in self._publishers if topic.startswith(PER_SENSOR))

    def send(self, topic: str, message: Message) -> None:
        publisher = self._publishers[topic]
        publisher.publish(filled(publisher.msg_type(), message))


def _qos(topic: str, kind: str) -> QoSProfile:
    if topic in LATCHED:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    is_large = kind.startswith("sensor_msgs/")
    return QoSProfile(depth=2 if is_large else 10)
