"""A subscription that follows what its publishers offer.

A reliable subscriber never hears a best-effort publisher, and a best-effort one loses large messages.
"""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks  # the module that defines it differs between distributions

from .convert import message_type
from .managed_node import ManagedNode

_QUEUE = 2  # messages; older ones are dropped by DDS, before any work is spent on them


class Subscription:
    def __init__(self, node: ManagedNode, topic: str, kind: str, callback: Callable[[str, Any], None]) -> None:
        self._node = node
        self._topic = topic
        self._kind = message_type(kind)
        self._callback = callback
        self.last_heard = -float("inf")
        self._qos = self._offered() or QoSProfile(depth=_QUEUE)
        self._subscribe()

    def follow(self) -> None:
        """Call often."""
        qos = self._offered()
        if qos is not None and qos != self._qos:
            self.close()
            self._qos = qos
            self._subscribe()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> None:
        self._subscription = self._node.create_subscription(
            self._kind,
            self._topic,
            self._heard,
            self._qos,
            callback_group=self._node.input_group,
            # rclpy would warn that a publisher with other policies will not be heard, just before `follow` hears it.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _heard(self, message: Any) -> None:
        self.last_heard = time.monotonic()
        self._callback(self._topic, message)

    def _offered(self) -> QoSProfile | None:
        """The most that all publishers can serve."""
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(self._topic)]
        if not offers:
            return None
        is_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        return QoSProfile(
            depth=_QUEUE,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )
