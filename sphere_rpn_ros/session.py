"""What exists while the node is active: the sensors, frames that wait for transforms or color, and the worker."""

import time

from sphere_rpn_core.messages.outputs import Outputs
from sphere_rpn_core.pipeline.intake import Arrival, Intake
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.sensors.frame import DetectedFrame, Frame

from .graph import Graph
from .managed_node import ManagedNode
from .publishers import Publishers
from .sensor import Sensor
from .worker import Job, Worker


class Session:
    """Only the input thread may use it, but for the worker."""

    def __init__(self, node: ManagedNode, pipeline: Pipeline, outputs: Outputs, sink: Publishers, threads: int) -> None:
        self._sink = sink
        self._pipeline = pipeline
        self._outputs = outputs
        self._health = node.health
        self._graph = Graph(node)
        self._intake = Intake(pipeline.poses, node.health.frame_failed, newest_only=True)
        self._awaiting_color: list[Job] = []
        settings = pipeline.settings
        self.sensors = [Sensor(node, pipeline, topic, None, self._on_frames) for topic in settings.clouds]
        self.sensors += [Sensor(node, pipeline, camera.depth, camera, self._on_frames) for camera in settings.cameras]
        for sensor in self.sensors:
            sensor.follow(self._graph)
        self.worker = Worker(pipeline.process, self._deliver, node.health, threads)
        self.worker.start()

    def stop_listening(self) -> None:
        for sensor in self.sensors:
            sensor.close()

    def watch(self) -> None:
        """Call a few times a second."""
        self.release()
        self._graph.refresh()
        for sensor in self.sensors:
            sensor.follow(self._graph)
            if reason := sensor.silence(self._graph):
                self._health.problem(f"silent {sensor.name}", reason)
            else:
                self._health.solved(f"silent {sensor.name}")

    def release(self) -> None:
        """Hands on the newest frame of each sensor that has its transforms, or has waited long enough for them."""
        now = time.monotonic()
        self._submit_colored(now)
        dropped_before = self._intake.dropped
        for arrival in self._intake.release(now, self._pipeline.settings, self._sink.wants_navigation):
            self._start(arrival, now)
        self._health.frames_dropped(self._intake.dropped - dropped_before)

    def _on_frames(self, frames: list[Frame]) -> None:
        for frame in frames:
            self._intake.add(frame, time.monotonic())
        self.release()

    def _start(self, arrival: Arrival, now: float) -> None:
        """Obstacles go out before the detector starts, which could take the core from them."""
        posed = arrival.posed
        try:
            self._outputs.navigation(posed)
        except Exception as error:  # whatever it is, it must cost this frame alone
            self._health.frame_failed(posed.frame.sensor, error)
            return
        if arrival.is_due:
            self._awaiting_color.append(Job(posed, arrival.arrived))
            self._submit_colored(now)
        if posed.transform_problem:
            self._health.problem("transforms", f"objects are not mapped: {posed.transform_problem}")

    def _submit_colored(self, now: float) -> None:
        jobs = self._awaiting_color
        self._awaiting_color = []
        for job in jobs:
            if job.posed.frame.awaits_color(now):
                self._awaiting_color.append(job)
            else:
                self.worker.submit(job)

    def _deliver(self, result: DetectedFrame, arrived: float) -> None:
        self._outputs.detections(result, self._pipeline.settings.bbox)
        self._health.frame_published(arrived, result.seconds)
        if result.blind:
            sensor = result.posed.frame.sensor
            self._health.problem(
                f"blind {sensor}", f"the sensor on {sensor} is blind: next to none of its points are valid"
            )
