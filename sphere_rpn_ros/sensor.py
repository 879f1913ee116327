"""One input of the node, a cloud topic or a depth camera: which topics it hears, and their messages as frames."""

import time
from collections.abc import Callable
from typing import Any

from sphere_rpn_core.cloud.pointcloud2 import from_message
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.sensors.camera_topics import NO_COLOR, CameraTopics
from sphere_rpn_core.sensors.frame import Frame
from sphere_rpn_core.sensors.parameters import DEFAULT_POINTS, NamedCamera
from sphere_rpn_core.sensors.rgbd import RgbdPairing, RgbdStreams
from sphere_rpn_core.util.time import nanoseconds

from .graph import CLOUD, Graph
from .managed_node import ManagedNode
from .subscription import Subscription

_SILENT_AFTER = 3.0  # seconds


class Sensor:
    """Only the input thread may use it."""

    def __init__(
        self,
        node: ManagedNode,
        pipeline: Pipeline,
        name: str,
        camera: NamedCamera | None,
        on_frames: Callable[[list[Frame]], None],
    ) -> None:
        """Without a `camera`, `name` is a cloud topic. `on_frames` is called for every message, perhaps with none."""
        self._node = node
        self._pipeline = pipeline
        self._camera = camera
        self._on_frames = on_frames
        self.name = name
        self._named: str = node.resolve_topic_name(name)
        is_default = self._named == node.resolve_topic_name(DEFAULT_POINTS, only_expand=True)
        self._may_adopt = is_default and len(pipeline.settings.sensors) == 1 and camera is None
        self.topic: str = self._named  # whose messages become frames
        self._since = time.monotonic()
        self._subscriptions: dict[str, Subscription] = {}
        self._pairing: RgbdPairing | None = None

    def close(self) -> None:
        self._subscribe({})

    def follow(self, graph: Graph) -> None:
        """Call often."""
        if self._camera is not None:
            self._hear_camera(self._camera, graph)
        elif not self._may_adopt or self._named in graph.types:
            self._hear_cloud(self._named)
        else:
            self._adopt(graph)
        for subscription in self._subscriptions.values():
            subscription.follow()

    def silence(self, graph: Graph) -> str:
        """Why no frames come; empty if they do."""
        if self._is_silent(self.topic):
            clouds = ", ".join(graph.clouds) or "none"
            depths = ", ".join(topics[0] for topics in graph.cameras) or "none"
            return f"nothing arrives on {self.topic}; PointCloud2 topics: {clouds}; depth topics: {depths}"
        streams = self._pairing and self._pairing.streams
        if streams and not streams.depth_infos and time.monotonic() > self._since + _SILENT_AFTER:
            where = streams.topics.depth_info or "any topic near it"
            return f"{self.topic} needs a CameraInfo, and none arrives on {where}; name it with camera_info"
        return ""

    def _is_silent(self, topic: str) -> bool:
        heard = self._subscriptions[topic].last_heard if topic in self._subscriptions else self._since
        return time.monotonic() > max(heard, self._since) + _SILENT_AFTER

    def _adopt(self, graph: Graph) -> None:
        """While nobody publishes the default topic: the only cloud, or without any the only camera."""
        clouds = [topic for topic in graph.clouds if graph.is_ours(topic)]
        cameras = [depths for depths in graph.cameras if graph.is_ours(depths[0])]
        own = next((depths for depths in cameras if self.topic in depths), None)
        if own is not None:
            self._hear_camera(self._pipeline.settings.camera_with(self._live_depth(own)), graph)
        elif graph.is_settled and len(clouds) == 1:
            self._hear_cloud(clouds[0])
        elif graph.is_settled and not clouds and len(cameras) == 1:
            self._hear_camera(self._pipeline.settings.camera_with(cameras[0][0]), graph)
        elif not self._subscriptions:
            self._hear_cloud(self._named)

    def _live_depth(self, depths: list[str]) -> str:
        """Some drivers advertise both aligned and native depth, and send only one of them."""
        if self._is_silent(self.topic) and not all(map(self._is_silent, self._subscriptions)):
            return depths[(depths.index(self.topic) + 1) % len(depths)]
        return self.topic

    def _hear_cloud(self, topic: str) -> None:
        if topic != self.topic:
            why = "" if topic == self._named else f", the only cloud topic, since nobody publishes {self._named}"
            self._node.get_logger().info(f"listening to {topic}{why}")
            self._change_to(topic)
        self._subscribe({topic: CLOUD})

    def _hear_camera(self, camera: NamedCamera, graph: Graph) -> None:
        """Only what is published can be subscribed to, since its type says whether it is compressed."""
        resolve = self._node.resolve_topic_name
        color = camera.color if camera.color in ("", NO_COLOR) else resolve(camera.color)
        topics = graph.complete(resolve(camera.depth), color, camera.info and resolve(camera.info))
        if topics.depth not in graph.types:
            return
        if self._pairing is None or topics.depth != self.topic:
            self._change_to(topics.depth)
            pipeline = self._pipeline
            streams = RgbdStreams(CameraTopics(""), pipeline.transforms, pipeline.settings, self._color_problem)
            self._pairing = RgbdPairing(self.name, streams)
        if topics != self._pairing.streams.topics:
            self._pairing.streams.topics = topics
            with_color = f"color from {topics.color}" if topics.color else "no color"
            self._node.get_logger().info(f"listening to {topics.depth}, with {with_color}")
        self._subscribe({topic: graph.types[topic] for topic in topics.names if topic in graph.types})

    def _change_to(self, topic: str) -> None:
        self.topic = topic
        self._since = time.monotonic()
        self._pairing = None
        self._subscribe({})

    def _subscribe(self, kinds: dict[str, str]) -> None:
        for topic in self._subscriptions.keys() - kinds.keys():
            self._subscriptions.pop(topic).close()
        for topic, kind in kinds.items():
            if topic not in self._subscriptions:
                self._subscriptions[topic] = Subscription(self._node, topic, kind, self._heard)

    def _heard(self, topic: str, message: Any) -> None:
        health = self._node.health
        if topic == self.topic:
            health.received += 1
        try:
            if self._pairing is None:
                header = message.header
                frames = [Frame(self.name, nanoseconds(header.stamp), header.frame_id, from_message(message))]
            else:
                frames = self._pairing.add(topic, message, time.monotonic())
        except Exception as error:  # whatever it is, it must cost this frame alone
            health.frame_failed(self.name, error)
            return
        self._on_frames(frames)

    def _color_problem(self, text: str) -> None:
        self._node.health.problem(f"color {self.name}", text)
