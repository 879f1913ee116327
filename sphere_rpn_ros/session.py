"""What exists while the node is active: subscriptions, clouds that wait for transforms, and the worker."""

import time

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from sphere_rpn_core.cloud.pointcloud2 import from_message
from sphere_rpn_core.messages.outputs import Outputs
from sphere_rpn_core.pipeline.intake import Arrival, Intake
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.sensors.frame import DetectedFrame, Frame
from sphere_rpn_core.util.text import split_csv
from sphere_rpn_core.util.time import nanoseconds

from .health import Health
from .sensor import Sensor, sensor_clouds
from .worker import Job, Worker

_SILENT_AFTER = 3.0  # seconds


class Session:
    def __init__(self, node: Node, pipeline: Pipeline, outputs: Outputs, health: Health, threads: int) -> None:
        self._node, self._pipeline, self._outputs, self._health = node, pipeline, outputs, health
        names = split_csv(pipeline.settings.points)
        self._intake = Intake(pipeline.poses, health.frame_failed, newest_only=True)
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
        self._intake.add(frame, arrived)
        self.release()

    def release(self) -> None:
        """Hands on the newest cloud of each sensor that has its transforms, or has waited long enough for them."""
        dropped_before = self._intake.dropped
        for arrival in self._intake.release(time.monotonic(), self._pipeline.settings):
            self._start(arrival)
        self._health.dropped += self._intake.dropped - dropped_before

    def _start(self, arrival: Arrival) -> None:
        posed = arrival.posed
        try:
            if arrival.is_due:
                self.worker.submit(Job(posed, arrival.arrived))
            self._outputs.navigation(posed)
        except Exception as error:  # no cloud may end the node
            self._health.frame_failed(posed.frame.sensor, error)
            return
        if posed.transform_problem:
            self._health.problem("transforms", f"objects are not mapped: {posed.transform_problem}")

    def _deliver(self, result: DetectedFrame, arrived: float) -> None:
        self._outputs.detections(result, self._pipeline.settings.bbox)
        self._health.frame_published(arrived, result.seconds)
        if result.blind:
            sensor = result.posed.frame.sensor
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
