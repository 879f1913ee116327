"""The node's output topics, as the core's `Sink`."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sphere_rpn_core.messages.builders import Message
from sphere_rpn_core.messages.topics import LATCHED

from .convert import filled, message_type


class Publishers:
    def __init__(self, node: Node, types: dict[str, str]) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publishers = {
            topic: node.create_publisher(
                message_type(kind), f"~/{topic}", latched if topic in LATCHED else 2 if "Cloud" in kind else 10
            )
            for topic, kind in types.items()
        }

    def wants(self, topic: str) -> bool:
        return topic == "detections" or self._publishers[topic].get_subscription_count() > 0

    def send(self, topic: str, message: Message) -> None:
        publisher = self._publishers[topic]
        publisher.publish(filled(publisher.msg_type(), message))
