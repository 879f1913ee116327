"""Plays a bag to a running detector once that listens, and records its inputs and outputs."""

import argparse
import math
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import rclpy
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from rosbag2_interfaces.srv import Resume
from rosbag2_py import Info
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core import InputError

from .process import ros_process

_DETECTOR = "sphere_rpn"
_RECORDER = "rosbag2_recorder"
_SENSORS = "sensor_msgs/"
_TRANSFORMS = "tf2_msgs/"
_OUTPUTS = ("detections", "objects")
_READ_AHEAD = 10  # messages; while the player fills a longer queue with clouds it falls behind, and then bursts
_CLOCK_RATE = 200  # Hz, which is also how finely delays are measured
_TIMEOUT = 30.0  # seconds, for anything but the detector's start
_SETTLED = 2.0  # seconds without a change, after which the detector has chosen its topics, or has answered its last


class Playback(Node):
    def __init__(self, stop: Event) -> None:
        super().__init__("sphere_rpn_playback")
        self.answers = 0
        self._stop = stop
        self.create_subscription(Detection3DArray, f"{_DETECTOR}/detections", self._count, 10)

    def _count(self, _: Detection3DArray) -> None:
        self.answers += 1

    def run(self, bag: Path, topics: dict[str, str], out: Path) -> None:
        self._wait("", self._detector_is_active, math.inf)
        pace = ["--start-paused", "--clock", _CLOCK_RATE, "--read-ahead-queue-size", _READ_AHEAD]
        with _ros2_bag("play", bag, *pace, "--wait-for-all-acked", 1000, "--topics", *topics) as player:
            inputs = self._detectors_inputs(topics)
            recorded = [*inputs, *(self.resolve_topic_name(f"{_DETECTOR}/{name}") for name in _OUTPUTS)]
            pattern = "|".join(map(re.escape, recorded))
            with _ros2_bag("record", "--use-sim-time", "-o", out, "--regex", f"^({pattern})$") as recorder:
                self._wait("the recorder did not start", lambda: self._read_by(_RECORDER, recorded) == recorded)
                self._call(Resume, "/rosbag2_player/resume", _TIMEOUT)
                self._wait("", lambda: player.poll() is not None or recorder.poll() is not None, math.inf)
                if recorder.returncode is not None or player.returncode != 0:
                    raise InputError("rosbag2 failed; its message above says why")
                self._settled(lambda: self.answers)
        if not self.answers:
            raise InputError(f"the detector answered no frame of {bag}; its messages above say why")

    def _detector_is_active(self) -> bool:
        state = self._call(GetState, f"{_DETECTOR}/get_state", math.inf).current_state
        return bool(state.id == State.PRIMARY_STATE_ACTIVE)

    def _detectors_inputs(self, topics: dict[str, str]) -> list[str]:
        sensors = [name for name, kind in topics.items() if kind.startswith(_SENSORS)]
        problem = f"the detector reads none of the bag's topics; give points:= or depth:= one of {', '.join(sensors)}"
        self._wait("the player did not start", lambda: all(map(self.count_publishers, topics)))
        self._wait(problem, lambda: self._read_by(_DETECTOR, sensors))
        self._settled(lambda: self._read_by(_DETECTOR, list(topics)))
        return self._read_by(_DETECTOR, list(topics))

    def _read_by(self, node: str, topics: list[str]) -> list[str]:
        readers = self.get_subscriptions_info_by_topic
        return [topic for topic in topics if any(reader.node_name == node for reader in readers(topic))]

    def _call(self, kind: Any, service: str, seconds: float) -> Any:
        client = self.create_client(kind, service)
        self._wait(f"{service} did not appear", client.service_is_ready, seconds)
        answer = client.call_async(kind.Request())
        self._wait(f"{service} did not answer", answer.done, seconds)
        self.destroy_client(client)
        return answer.result()

    def _settled(self, value: Callable[[], object]) -> None:
        """Returns once the value has stopped changing."""
        before = None
        while value() != before:
            before = value()
            self._pause(_SETTLED)

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._wait("", lambda: time.monotonic() > end)

    def _wait(self, problem: str, done: Callable[[], object], seconds: float = _TIMEOUT) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if self._stop.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > deadline:
                raise InputError(problem)
            rclpy.spin_once(self, timeout_sec=0.1)


@contextmanager
def _ros2_bag(*arguments: object) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(["ros2", "bag", *map(str, arguments)], stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)  # after which the recorder completes its bag


def _topics_to_play(bag: Path) -> dict[str, str]:
    """Types by name. An earlier run's clock and outputs would be taken for this run's."""
    if not bag.exists():
        raise InputError(f"there is no bag at {bag}")
    try:
        listed = [each.topic_metadata for each in Info().read_metadata(str(bag), "").topics_with_message_count]
    except RuntimeError as error:
        raise InputError(f"rosbag2 cannot read {bag}: {error}") from error
    topics = {each.name: each.type for each in listed if f"/{_DETECTOR}/" not in each.name}
    if not any(kind.startswith(_SENSORS) for kind in topics.values()):
        raise InputError(f"{bag} holds no cloud or image")
    return {name: kind for name, kind in topics.items() if kind.startswith((_SENSORS, _TRANSFORMS))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    options = parser.parse_args(remove_ros_args()[1:])
    bag = options.bag.expanduser()
    out = options.out.expanduser()
    with ros_process() as stop:
        try:
            if out.exists():
                raise InputError(f"{out} exists; name a new folder")
            _record(Playback(stop), bag, out)
        except InputError as error:
            print(f"play_and_record: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            pass
    return 0


def _record(playback: Playback, bag: Path, out: Path) -> None:
    try:
        playback.run(bag, _topics_to_play(bag), out)
    finally:
        if playback.answers:
            print(f"recorded {playback.answers} answers in {out}")
        elif out.exists():
            shutil.rmtree(out)  # which holds nothing of use, and would block the next try
