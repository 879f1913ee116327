"""The lifecycle node. Configuring loads the network, activating starts to listen, and cleaning up frees the device."""

import gc
import time
from dataclasses import replace
from typing import Any

import torch
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from sphere_rpn_core import Detector, InputError
from sphere_rpn_core.messages.outputs import Outputs
from sphere_rpn_core.messages.topics import topic_types
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.pipeline.warm_up import warm_up
from sphere_rpn_core.sensors.tf_buffer import TransformBuffer
from sphere_rpn_core.util.runtime import allowed_cores, tune_process
from sphere_rpn_core.util.text import split_csv

from . import parameters
from .health import Health
from .publishers import Publishers
from .services import offer_services
from .session import Session


class DetectorNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sphere_rpn", **options)
        self._settings = parameters.declare(self)
        self._threads = self._settings.threads or max(1, allowed_cores() // 2)
        self._health, self._transforms = Health(self.get_logger()), TransformBuffer()
        self._sink = Publishers(self, topic_types(len(split_csv(self._settings.points))))
        self._configured: tuple[Pipeline, Outputs] | None = None
        self._session: Session | None = None
        self._map_due = 0.0
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 5)
        self.add_on_set_parameters_callback(self._on_parameters)
        offer_services(self, self._pipeline, self._publish_map)
        moving = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)  # which any publisher can serve
        fixed = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "/tf", lambda each: self._on_transforms(each, static=False), moving)
        self.create_subscription(TFMessage, "/tf_static", lambda each: self._on_transforms(each, static=True), fixed)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # these must run while simulated time stands still
        self.create_timer(0.2, self._watch, clock=steady)
        self.create_timer(0.5, self._publish_map_if_due, clock=steady)
        self.create_timer(1.0, self._publish_diagnostics, clock=steady)

    @property
    def broken(self) -> bool:
        """Whether the worker has given up, so that only a restart can help."""
        return self._session is not None and not self._session.worker.is_alive()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        settings = self._settings
        try:
            tune_process(self._threads)
            detector = Detector.load(settings.weights, settings.device, settings.engine)
            pipeline = Pipeline(detector, settings, self._transforms)
            self.get_logger().info("warming up; the first start on a computer also compiles its kernels")
            warm_up(detector)
        except Exception as error:  # rclpy would swallow it
            self.get_logger().error(str(error) if isinstance(error, InputError) else repr(error))
            return TransitionCallbackReturn.FAILURE
        self._configured = (
            pipeline,
            Outputs(self._sink, detector.classes, split_csv(settings.points), pipeline.navigator),
        )
        self._configured[1].labels(settings.min_score)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        assert self._configured is not None
        self._session = Session(self, *self._configured, self._health, self._threads)
        engine, topics = self._pipeline().detector.engine, ", ".join(sensor.topic for sensor in self._session.sensors)
        self.get_logger().info(f"ready on {topics}: {engine.name} engine, {engine.device}, {self._threads} thread(s)")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        if self._session is not None:
            self._session.close()
            self._session = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self._configured = None
        gc.collect()
        torch.cuda.empty_cache()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _pipeline(self) -> Pipeline:
        if self._configured is None:
            raise InputError("the node is not configured")
        return self._configured[0]

    def _on_parameters(self, changed: list[Any]) -> SetParametersResult:
        try:
            settings = replace(self._settings, **parameters.as_settings({each.name: each.value for each in changed}))
            if self._configured is not None:
                self._configured[0].configure(settings)
                self._configured[1].labels(settings.min_score)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        return SetParametersResult(successful=True)

    def _on_transforms(self, message: TFMessage, *, static: bool) -> None:
        self._transforms.read(message, static)
        if self._session is not None:
            self._session.release()

    def _watch(self) -> None:
        if self._session is not None:
            self._session.watch()

    def _publish_map_if_due(self) -> None:
        if time.monotonic() > self._map_due:
            self._publish_map()

    def _publish_map(self) -> None:
        started = time.monotonic()
        if self._configured is not None:
            self._configured[1].object_map(self.get_clock().now().nanoseconds, self._pipeline().map.snapshot())
        self._map_due = started + 10 * (time.monotonic() - started)  # a large map must not hold up the clouds

    def _publish_diagnostics(self) -> None:
        facts = {"state": "active" if self._session else "inactive" if self._configured else "unconfigured"}
        if self._configured is not None:
            engine = self._pipeline().detector.engine
            facts |= {"engine": engine.name, "device": str(engine.device), "fixed_frame": self._pipeline().map.frame}
        status = self._health.status(f"{self.get_fully_qualified_name()[1:]}: detector", facts)
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
