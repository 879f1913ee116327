"""A node that stands in for a robot: it drives a depth camera round a generated room, and publishes its transforms."""

from itertools import cycle

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from sphere_rpn_core.simulation.tour import SimulatedFrame, demo_tour

from .convert import filled
from .process import ros_process

_FRAME_PERIOD = 0.3  # seconds; slow enough for the eye to follow


class SimulatedCamera(Node):
    def __init__(self) -> None:
        super().__init__("simulated_camera")
        self._clouds = self.create_publisher(PointCloud2, "points", 2)
        self._transforms = self.create_publisher(TFMessage, "/tf", 10)

    @property
    def heard(self) -> bool:
        return bool(self._clouds.get_subscription_count() and self._transforms.get_subscription_count())

    def show(self, frame: SimulatedFrame) -> None:
        stamp = self.get_clock().now().nanoseconds
        self._transforms.publish(filled(TFMessage(), frame.transforms_message(stamp)))
        self._clouds.publish(filled(PointCloud2(), frame.cloud_message(stamp)))


def main() -> int:
    with ros_process() as stop:
        camera = SimulatedCamera()
        frames = cycle(demo_tour())
        camera.create_timer(_FRAME_PERIOD, lambda: camera.show(next(frames)))
        while not stop.is_set():
            rclpy.spin_once(camera)
    return 0
