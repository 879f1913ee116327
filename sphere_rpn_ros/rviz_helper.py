"""Runs beside RViz, which takes its static transforms from `view_frames` so that the robot's tree stays untouched.

It copies the robot's static transforms there, and resets RViz when a bag starts over.
"""

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.messages.builders import transforms
from sphere_rpn_core.messages.view_frames import FIXED, GROUND
from sphere_rpn_core.util.time import SECOND, nanoseconds

from .convert import filled
from .process import ros_process

_JUMP_BACK = SECOND  # more than the stamps of two sensors differ by
_WAKE_PERIOD = 0.2  # seconds between looks at whether to stop


class RvizHelper(Node):
    def __init__(self) -> None:
        super().__init__("sphere_rpn_rviz_helper")
        self._stamp = 0
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._to_rviz = self.create_publisher(TFMessage, "sphere_rpn/view_frames", latched)
        self._reset = self.create_client(Empty, "rviz/reset_time")
        self.create_subscription(TFMessage, "/tf_static", self._to_rviz.publish, latched)
        self.create_subscription(Detection3DArray, "sphere_rpn/detections", self._on_detections, 1)
        # RViz reports an error for as long as its fixed frame does not exist.
        self._to_rviz.publish(filled(TFMessage(), transforms(0, [(GROUND, FIXED, np.eye(4))])))

    def _on_detections(self, message: Detection3DArray) -> None:
        """RViz refuses transforms that are much older than those it has."""
        stamp = nanoseconds(message.header.stamp)
        if stamp < self._stamp - _JUMP_BACK and self._reset.service_is_ready():
            self._reset.call_async(Empty.Request())
        self._stamp = stamp


def main() -> int:
    with ros_process() as stop:
        helper = RvizHelper()
        while not stop.is_set():
            rclpy.spin_once(helper, timeout_sec=_WAKE_PERIOD)
    return 0
