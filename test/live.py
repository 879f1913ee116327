"""What the tests do with the real node, which runs in a second process."""

from contextlib import contextmanager

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from benchmarks.client import Client
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled


class Live(Client):
    cloud_type = PointCloud2

    def camera(self, topic="points", qos=5):
        publisher = self.node.create_publisher(PointCloud2, topic, qos)
        self.until(lambda: publisher.get_subscription_count() and self.tf.get_subscription_count())
        self.until(lambda: self.node.count_publishers("sphere_rpn/detections"))  # or the first answer may go unheard
        self.pause(0.3)
        return publisher

    def send(self, publisher, fields, frame="camera_optical", links=()):
        self.stamp += SECOND // 10
        if links:
            self.send_transforms(self.stamp, links)
            self.pause(0.05)
        publisher.publish(filled(PointCloud2(), fields | {"header": builders.header(self.stamp, frame)}))
        return self.stamp

    def answer(self, topic, stamp):
        return self.until(lambda: [m for m in self.got[topic] if nanoseconds(m.header.stamp) == stamp])[-1]

    def detect(self, publisher, fields, **how):
        return self.answer("detections", self.send(publisher, fields, **how))

    def call(self, kind, service, **values):
        client = self.node.create_client(kind, f"sphere_rpn/{service}")
        self.until(client.service_is_ready)
        self.pause(0.1)
        future = client.call_async(kind.Request(**values))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set(self, name, value):
        return self.call(
            SetParameters, "set_parameters", parameters=[Parameter(name, value=value).to_parameter_msg()]
        ).results[0]


@contextmanager
def running(*parameters, **options):
    live = Live(*parameters, **options)
    try:
        live.listen("detections")
        live.until(lambda: "ready on" in live.log() or live.process.poll() is not None, 300)
        yield live
    finally:
        live.process.terminate()
        live.process.wait(10)
        live.close()


def found_in(message):
    return [(label, np.array(center)) for label, _, center, _, _ in map(builders.read_detection, message.detections)]
