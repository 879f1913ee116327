"""Runs `ros2` commands for the system tests. Importing it skips a test module unless a full ROS 2 is sourced."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

if not shutil.which("ros2"):
    pytest.skip("needs a full ROS 2, with launch and rosbag2", allow_module_level=True)

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

import benchmarks.client  # noqa: F401  (keeps DDS on this computer, in a domain of its own)

PATIENCE = 300  # seconds; a first start compiles the kernels


class Command:
    """A process, and a node from which to watch it."""

    def __init__(self, words, log_path):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, words)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,
            )
        if not rclpy.ok():
            rclpy.init()
        self.node = rclpy.create_node(f"watcher_{self.process.pid}")

    def log(self):
        return self._log_path.read_text()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            if result := condition():
                return result
            assert not has_ended and time.monotonic() < deadline, self.log()
            rclpy.spin_once(self.node, timeout_sec=0.1)

    def status(self):
        return self.process.wait(PATIENCE)

    def listen(self, kind, topic, qos=10):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def parameters(self, node, *names):
        client = self.node.create_client(GetParameters, f"{node}/get_parameters")
        answers = []

        def ask():  # again and again, since a node that has died is still listed for a while
            answers.append(client.call_async(GetParameters.Request(names=names)))
            rclpy.spin_until_future_complete(self.node, answers[-1], timeout_sec=1)
            return next((answer.result() for answer in answers if answer.done() and answer.result().values), None)

        return [parameter_value_to_python(value) for value in self.until(ask).values]

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.node.destroy_node()


@contextmanager
def started(*words):
    with tempfile.TemporaryDirectory() as folder:
        command = Command(words, Path(folder, "log"))
        try:
            yield command
        finally:
            command.close()


def launched(name, *arguments):
    return started("ros2", "launch", "sphere_rpn_ros", f"{name}.launch.py", *arguments)
