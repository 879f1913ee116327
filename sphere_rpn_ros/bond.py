"""The heartbeat that Nav2's lifecycle manager expects from a node that it has activated."""

from typing import Any
from uuid import uuid4

from rclpy.node import Node

from .convert import message_type

HEARTBEAT_PERIOD = 0.2  # seconds
_TIMEOUT = 4.0  # seconds; Nav2's default
_TOPIC = "bond"


class Bond:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher: Any = None
        self._instance = ""  # empty while there is no bond

    def form(self) -> None:
        self._instance = self._instance or str(uuid4())

    def end(self) -> None:
        """The manager learns of it from the silence, if it has not asked for it."""
        self._instance = ""

    def beat(self) -> None:
        """Other managers use no bond, so there is no publisher until somebody listens."""
        instance = self._instance
        if not instance:
            return
        if self._publisher is None:
            if not self._node.count_subscribers(_TOPIC):
                return
            self._publisher = self._node.create_publisher(message_type("bond/Status"), _TOPIC, 5)
        status = self._publisher.msg_type(
            id=self._node.get_name(),
            instance_id=instance,
            active=True,
            heartbeat_timeout=_TIMEOUT,
            heartbeat_period=HEARTBEAT_PERIOD,
        )
        status.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(status)
