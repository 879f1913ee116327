"""The real node in a second process, and a client that talks to it over DDS."""

import itertools
import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from sphere_rpn_core.messages import builders, topics
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled, message_type
from sphere_rpn_ros.dds import use_large_cloud_profile

# DDS stays on this computer, in a domain of its own.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(30 + os.getpid() % 40))
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
    os.environ.pop(name, None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

_numbers = itertools.count()


class Live:
    cloud_type = PointCloud2

    def __init__(self, *parameters, namespace=None):
        if not rclpy.ok():
            use_large_cloud_profile()
            rclpy.init()
        self.namespace = f"/robot{next(_numbers)}" if namespace is None else namespace
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        arguments = ["-r", f"__ns:={self.namespace or '/'}", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        arguments += [word for parameter in parameters for word in ("-p", parameter)]
        program = Path(get_package_prefix("sphere_rpn_ros"), "lib", "sphere_rpn_ros", "detector_node")
        with Path(self._log.name).open("w") as log:
            self.process = subprocess.Popen([program, "--ros-args", *arguments], stdout=log, stderr=log)
        self.node, self._executor = rclpy.create_node("client", namespace=self.namespace), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.got, self.stamp = defaultdict(list), 1000 * SECOND
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.got["diagnostics"].append, 20)
        self.tf = self.node.create_publisher(TFMessage, "tf", 100)

    def log(self):
        return Path(self._log.name).read_text()

    def megabytes(self, field):
        return (
            int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) * 1024 / 1e6
        )

    def until(self, condition, seconds=30, meanwhile=None):
        deadline, due = time.monotonic() + seconds, 0
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log()
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.3
            self._executor.spin_once(0.002)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + 5)

    def listen(self, *names):
        for topic in names:
            durability = DurabilityPolicy.TRANSIENT_LOCAL if topic in topics.LATCHED else DurabilityPolicy.VOLATILE
            kind = message_type(topics.TYPES[topic.removesuffix("_2")])
            self.node.create_subscription(
                kind, f"sphere_rpn/{topic}", self.got[topic].append, QoSProfile(depth=50, durability=durability)
            )

    def camera(self, topic="points", qos=5):
        publisher = self.node.create_publisher(PointCloud2, topic, qos)
        self.until(lambda: publisher.get_subscription_count() and self.tf.get_subscription_count())
        self.until(lambda: self.node.count_publishers("sphere_rpn/detections"))  # or the first answer may go unheard
        self.pause(0.3)
        return publisher

    def send_transforms(self, stamp, links):
        self.tf.publish(filled(TFMessage(), builders.transforms(stamp, links)))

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

    def status(self, saying="", meanwhile=None):
        """The next diagnostic status whose message has these words."""
        self.got["diagnostics"].clear()
        name = f"{self.namespace}/sphere_rpn: detector"[1:]
        found = self.until(
            lambda: [s for m in self.got["diagnostics"] for s in m.status if s.name == name and saying in s.message],
            meanwhile=meanwhile,
        )
        return found[-1].message, {pair.key: pair.value for pair in found[-1].values}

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

    def close(self):
        self.process.kill()
        self.process.wait()
        self._executor.shutdown()
        self.node.destroy_node()
        self._log.close()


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
