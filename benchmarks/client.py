"""The real node in a second process, and a client that talks to it over DDS. The node's tests use it too."""

import itertools
import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from sphere_rpn_core.messages import builders, topics
from sphere_rpn_core.util.time import SECOND
from sphere_rpn_ros.convert import filled, message_type
from sphere_rpn_ros.dds import use_large_cloud_profile

# DDS stays on this computer, in a domain of its own.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(30 + os.getpid() % 40))
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
    os.environ.pop(name, None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

PATIENCE = 300  # seconds; a first start compiles the kernels
_numbers = itertools.count()


def start_ros():
    if not rclpy.ok():
        use_large_cloud_profile()
        rclpy.init()


class Client:
    def __init__(self, *parameters, namespace=None):
        """`parameters` are the node's, each as "name:=value"."""
        start_ros()
        self.namespace = f"/robot{next(_numbers)}" if namespace is None else namespace
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        arguments = ["-r", f"__ns:={self.namespace or '/'}", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        arguments += [word for parameter in parameters for word in ("-p", parameter)]
        program = Path(get_package_prefix("sphere_rpn_ros"), "lib", "sphere_rpn_ros", "detector_node")
        with Path(self._log.name).open("w") as log:
            self.process = subprocess.Popen([program, "--ros-args", *arguments], stdout=log, stderr=log)
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.got = defaultdict(list)
        self.stamp = 1000 * SECOND
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.got["diagnostics"].append, 20)
        self.tf = self.node.create_publisher(TFMessage, "tf", 100)

    def log(self):
        return Path(self._log.name).read_text()

    def megabytes(self, field):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6

    def until(self, condition, seconds=30, meanwhile=None):
        deadline = time.monotonic() + seconds
        due = 0
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log()
            if self.process.poll() is not None:
                assert condition(), self.log()
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.3
            self.spin(0.02)
        return result

    def spin(self, seconds):
        """Takes one message, and waits at most this long for it."""
        self._executor.spin_once(seconds)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.spin(left)

    def listen(self, *names):
        for topic in names:
            durability = DurabilityPolicy.TRANSIENT_LOCAL if topic in topics.LATCHED else DurabilityPolicy.VOLATILE
            kind = message_type(topics.topic_types(sensors=9)[topic])
            self.node.create_subscription(
                kind, f"sphere_rpn/{topic}", self.got[topic].append, QoSProfile(depth=50, durability=durability)
            )

    def send_transforms(self, stamp, links):
        self.tf.publish(filled(TFMessage(), builders.transforms(stamp, links)))

    def status(self, saying="", meanwhile=None):
        """The next diagnostic status whose message has these words."""
        self.got["diagnostics"].clear()
        name = f"{self.namespace}/sphere_rpn: detector"[1:]
        found = self.until(
            lambda: [s for m in self.got["diagnostics"] for s in m.status if s.name == name and saying in s.message],
            meanwhile=meanwhile,
        )
        return found[-1].message, {pair.key: pair.value for pair in found[-1].values}

    def close(self):
        self.process.kill()
        self.process.wait()
        self._executor.shutdown()
        self.node.destroy_node()
        self._log.close()
