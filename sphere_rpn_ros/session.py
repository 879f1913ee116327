"""What exists while the node is active: subscriptions, clouds that wait for transforms, and the worker."""

import time

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from sphere_rpn_core.cloud.pointcloud2 import from_message
from sphere_rpn_core.robot.outputs import Outputs
from sphere_rpn_core.robot.pipeline import Pipeline, Result
from sphere_rpn_core.robot.placement import Frame
from sphere_rpn_core.robot.settings import listed
from sphere_rpn_core.robot.transforms import nanoseconds
from sphere_rpn_core.robot.waiting import Waiting

from .health import Health
from .sensor import Sensor, sensor_clouds
from .worker import Job, Worker

_SILENT_AFTER = 3.0  # seconds


class Session:
    def __init__(self, node: Node, pipeline: Pipeline, outputs: Outputs, health: Health, threads: int) -> None:
        self._node, self._pipeline, self._outputs, self._health = node, pipeline, outputs, health
        names = listed(pipeline.settings.points)
        self._waiting = {name: Waiting(pipeline) for name in names}
        self.worker = Worker(pipeline.process, self._deliver, health, threads)
        self.worker.start()
        self.sensors = [Sensor(node, name, self._on_cloud) for name in names]

    def close(self) -> None:
        for sensor in self.sensors:
            sensor.close()
        self.worker.stop()

    def _on_cloud(self, sensor: str, message: PointCloud2) -> None:
        arrived, header = time.monotonic(), message.header
        self._health.received += 1
        try:
            frame = Frame(sensor, nanoseconds(header.stamp), header.frame_id, from_message(message))
        except Exception as error:  # no cloud may end the node
            self._health.frame_failed(sensor, error)
            return
        self._waiting[sensor].add(frame, arrived)
        self.release()

    def release(self) -> None:
        """Hands on the newest cloud of each sensor that has its transforms, or has waited long enough for them."""
        for waiting in self._waiting.values():
            if ready := waiting.release(time.monotonic()):
                self._health.dropped += len(ready) - 1
                self._start(*ready[-1])

    def _start(self, frame: Frame, arrived: float) -> None:
        try:
            placed = self._pipeline.place(frame)
            if self._pipeline.is_due(frame):
                self.worker.submit(Job(placed, arrived))
            self._outputs.navigation(placed)
        except Exception as error:  # no cloud may end the node
            self._health.frame_failed(frame.sensor, error)
            return
        if placed.trouble:
            self._health.problem("transforms", f"objects are not mapped: {placed.trouble}")

    def _deliver(self, result: Result, arrived: float) -> None:
        self._outputs.result(result)
        self._health.frame_published(arrived, result.seconds)
        if result.blind:
            sensor = result.placed.frame.sensor
            self._health.problem(
                f"blind {sensor}", f"the sensor on {sensor} is blind: next to none of its points are valid"
            )

    def watch(self) -> None:
        """Call a few times a second."""
        self.release()
        for sensor in self.sensors:
            sensor.follow()
            if time.monotonic() < sensor.last_heard + _SILENT_AFTER:
                self._health.solved(f"silent {sensor.name}")
            else:
                topics = ", ".join(sensor_clouds(self._node)) or "none"
                self._health.problem(
                    f"silent {sensor.name}", f"nothing arrives on {sensor.topic}; PointCloud2 topics: {topics}"
                )
