"""The lifecycle node. Configuring loads the network, activating starts to listen, and cleaning up frees the device."""

import gc
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import torch
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from sphere_rpn_core import Detector, InputError
from sphere_rpn_core.mapping.keeper import MapKeeper
from sphere_rpn_core.messages.outputs import Outputs
from sphere_rpn_core.messages.topics import topic_types
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.pipeline.warm_up import warm_up
from sphere_rpn_core.sensors.tf_buffer import TransformBuffer
from sphere_rpn_core.util.runtime import allowed_cores, tune_process

from . import parameters
from .managed_node import ManagedNode
from .publishers import Publishers
from .services import offer_services
from .session import Session

_WATCH_PERIOD = 0.1  # seconds
_MAP_PERIOD = 0.5
_DIAGNOSTICS_PERIOD = 1.0
_MAP_TIME_SHARE = 0.1  # of one core, at most, goes into publishing a large map
_MOVING_TRANSFORMS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)  # which any publisher can serve
_STATIC_MAP = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_STATIC_TRANSFORMS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class _Configured(NamedTuple):
    pipeline: Pipeline
    outputs: Outputs
    static_map: Subscription
    keeper: MapKeeper


class DetectorNode(ManagedNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sphere_rpn", **options)
        self._settings = parameters.declare(self)
        self._threads = self._settings.threads or max(1, allowed_cores() // 2)
        self._transforms = TransformBuffer()
        self._sink = Publishers(self, topic_types(len(self._settings.sensors)))
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 5)
        self._configured: _Configured | None = None
        self._session: Session | None = None  # only the input thread sets it
        self._map_due = 0.0
        self._is_starting = False
        self._start_error: Exception | None = None

        self.add_on_set_parameters_callback(self._on_parameters)
        offer_services(self, self._pipeline, self._publish_map)
        self.every(_MAP_PERIOD, self._publish_map_if_due)

        for topic, qos in (("/tf", _MOVING_TRANSFORMS), ("/tf_static", _STATIC_TRANSFORMS)):
            callback = self._transforms_callback(static=qos is _STATIC_TRANSFORMS)
            self.create_subscription(TFMessage, topic, callback, qos, callback_group=self.input_group)
        self.every(_WATCH_PERIOD, self._watch, self.input_group)
        self.every(_DIAGNOSTICS_PERIOD, self._publish_diagnostics, self.input_group)

    def start(self) -> None:
        """Makes the node active, or raises what prevents that."""
        self.start_input_thread()
        self._is_starting = True
        for trigger in (self.trigger_configure, self.trigger_activate):
            trigger()
            if self._start_error is not None:
                raise self._start_error
        self._is_starting = False

    @property
    def broken(self) -> bool:
        """Whether the worker has given up, so that only a restart can help."""
        return self._session is not None and not self._session.worker.is_alive()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(partial(self.input_loop.call, self._open_session))

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(partial(self._clean_up, may_respawn=False))

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self._attempt(partial(self._clean_up, may_respawn=True))

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:  # rclpy would swallow it
            if self._is_starting:
                self._start_error = error
            elif isinstance(error, InputError):
                self.get_logger().error(str(error))
            else:
                self.health.callback_failed(error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        settings = self._settings
        tune_process(self._threads)
        cv2.setNumThreads(1)
        detector = Detector.load(
            settings.weights, settings.device, settings.engine, settings.image_model, wait_for_download=False
        )
        pipeline = Pipeline(detector, settings, self._transforms)
        keeper = MapKeeper(pipeline.map, settings, self._note_saving)
        self.get_logger().info("warming up; the first start on a computer also compiles its kernels")
        warm_up(detector)
        outputs = Outputs(self._sink, detector.classes, settings.sensors, pipeline.navigator)
        outputs.labels(settings.min_score)
        static_map = self.create_subscription(OccupancyGrid, "map", pipeline.navigator.set_static_map, _STATIC_MAP)
        self._configured = _Configured(pipeline, outputs, static_map, keeper)
        keeper.start()

    def _open_session(self) -> None:
        assert self._configured is not None
        self._session = Session(self, self._configured.pipeline, self._configured.outputs, self._sink, self._threads)
        engine = self._pipeline().detector.engine
        topics = ", ".join(sensor.topic for sensor in self._session.sensors)
        self.get_logger().info(f"ready on {topics}: {engine.name} engine, {engine.device}, {self._threads} thread(s)")
        self.get_logger().info(f"why {engine.name}: {engine.reason}")
        self.get_logger().info(f"image model: {self._pipeline().detector.image_model_status}")

    def _deactivate(self) -> None:
        session = self._session
        if session is not None:
            self.input_loop.call(self._close_session)
            session.worker.stop()

    def _close_session(self) -> None:
        assert self._session is not None
        self._session.stop_listening()
        self._session = None

    def _clean_up(self, may_respawn: bool) -> None:
        if self._configured is not None:
            self._configured.keeper.close(may_respawn)
            self.destroy_subscription(self._configured.static_map)
        self._configured = None
        gc.unfreeze()  # `main` has frozen what the first configuration made
        gc.collect()
        gc.freeze()
        torch.cuda.empty_cache()

    def _pipeline(self) -> Pipeline:
        if self._configured is None:
            raise InputError("the node is not configured")
        return self._configured.pipeline

    def _on_parameters(self, changed: list[Any]) -> SetParametersResult:
        values = {each.name: each.value for each in changed}
        try:
            if unset := [name for name, value in values.items() if value is None]:
                raise InputError(f"{unset[0]} cannot be unset")  # rclpy would forget the parameter for good
            settings = replace(self._settings, **parameters.as_settings(values))
            if self._configured is not None:
                self._configured.pipeline.configure(settings)
                self._configured.outputs.labels(settings.min_score)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        return SetParametersResult(successful=True)

    def _transforms_callback(self, static: bool) -> Callable[[TFMessage], None]:
        def on_transforms(message: TFMessage) -> None:
            self._transforms.read(message, static)
            if self._session is not None:
                self._session.release()

        return on_transforms

    def _watch(self) -> None:
        if self._session is not None:
            self._session.watch()

    def _note_saving(self, problem: str | None) -> None:
        if problem is None:
            self.health.solved("saving")
        else:
            self.health.problem("saving", problem)

    def _publish_map_if_due(self) -> None:
        if self._configured is not None:
            for notice in self._pipeline().map.take_notices():
                self.health.problem(notice, notice)
        if time.monotonic() > self._map_due:
            self._publish_map()

    def _publish_map(self) -> None:
        started = time.monotonic()
        if self._configured is not None:
            self._configured.outputs.object_map(self.get_clock().now().nanoseconds, self._pipeline().map.snapshot())
        self._map_due = started + (time.monotonic() - started) / _MAP_TIME_SHARE

    def _publish_diagnostics(self) -> None:
        facts = {"state": self.lifecycle_state()}
        if configured := self._configured:
            engine = configured.pipeline.detector.engine
            facts |= {"engine": engine.name, "engine_reason": engine.reason, "device": str(engine.device)}
            facts["fixed_frame"] = configured.pipeline.map.frame
            detector = configured.pipeline.detector
            facts["image_model"] = detector.image_model_status
            if detector.image_model.failed:
                self.health.problem("image model", detector.image_model_status)
        status = self.health.status(f"{self.get_fully_qualified_name()[1:]}: detector", facts)
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
