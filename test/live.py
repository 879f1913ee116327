"""What the tests do with the real node, which runs in a second process."""

from contextlib import closing, contextmanager

import cameras
import numpy as np
import scenes
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from benchmarks.client import PATIENCE, Client
from sphere_rpn_core.cloud.cloud import Cloud
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled, message_type

PERIOD = SECOND // 4  # between stamps, so that each frame is a new look for the object map


class Live(Client):
    cloud_type = PointCloud2

    def __init__(self, *parameters, **options):
        super().__init__(*parameters, **options)
        self._clients = {}

    def until_answered(self, send):
        """Calls `send` until one of its frames is answered. Only that proves that both sides have found each other."""
        first = self.stamp + 1
        self.until(lambda: self.tf.get_subscription_count())
        answers = self.until(
            lambda: [each for each in self.got["detections"] if first <= nanoseconds(each.header.stamp) <= self.stamp],
            meanwhile=send,
        )
        return answers[0]

    def camera(self, topic="points", qos=5):
        publisher = self.node.create_publisher(PointCloud2, topic, qos)
        self.greet(publisher)
        return publisher

    def greet(self, publisher):
        small = message_fields(Cloud(scenes.cloud_of(scenes.view()).records[::4, ::4]))
        self.until_answered(lambda: self.send(publisher, small, frame="greeting_optical"))

    def depth_camera(self, messages, qos=5):
        """Returns publishers with their messages, from messages by topic."""
        camera = [
            (self.node.create_publisher(message_type(cameras.kind_of(values)), topic, qos), values)
            for topic, values in messages.items()
        ]
        self.until_answered(lambda: self.send_images(camera))
        return camera

    def remove(self, *publishers):
        for publisher in publishers:
            self.node.destroy_publisher(publisher)

    def send(self, publisher, fields, frame="camera_optical", links=()):
        self.stamp += PERIOD
        if links:
            self.send_transforms(self.stamp, links)
            self.pause(0.05)
        self.publish(publisher, fields, frame)
        return self.stamp

    def send_images(self, camera):
        self.stamp += PERIOD
        for publisher, values in camera:
            self.publish(publisher, values, cameras.FRAME)
        return self.stamp

    def publish(self, publisher, values, frame):
        publisher.publish(filled(publisher.msg_type(), values | {"header": builders.header(self.stamp, frame)}))

    def answer(self, topic, stamp):
        return self.until(lambda: [each for each in self.got[topic] if nanoseconds(each.header.stamp) == stamp])[-1]

    def detect(self, publisher, fields, **how):
        return self.answer("detections", self.send(publisher, fields, **how))

    def detect_images(self, camera):
        return self.answer("detections", self.send_images(camera))

    def call(self, kind, service, **values):
        if service not in self._clients:
            name = service if service.startswith("/") else f"sphere_rpn/{service}"
            self._clients[service] = self.node.create_client(kind, name)
            self.until(self._clients[service].service_is_ready)
            self.pause(0.1)  # DDS cannot tell when the server has found this client
        future = self._clients[service].call_async(kind.Request(**values))
        self.until(future.done, PATIENCE)
        return future.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def change_state(self, **transition):
        return self.call(ChangeState, "change_state", transition=Transition(**transition)).success

    def restart(self):
        """It forgets all but its parameters and transforms, far sooner than a new process would be ready."""
        for label in ("deactivate", "cleanup", "configure", "activate"):
            assert self.change_state(label=label), self.log()


@contextmanager
def running(*parameters, **options):
    with closing(Live(*parameters, **options)) as live:
        live.listen("detections")
        live.until(lambda: "ready on" in live.log(), PATIENCE)
        yield live


def found_in(message):
    return [(label, np.array(center)) for label, _, center, _, _ in map(builders.read_detection, message.detections)]
