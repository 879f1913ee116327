"""The real node on 640 x 480 frames, with transforms and the object map: its start, delays, highest rate and memory."""

import argparse
import time
from contextlib import closing

import numpy as np
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.util.time import SECOND, nanoseconds

from .client import PATIENCE, Client
from .views import FORMS, Publishers, input_parameter, views

EASY_RATE = 6  # frames a second, which the node keeps up with
CAMERA_RATES = (30, 45)  # a usual camera's, and more than any setting keeps up with
SECONDS = 6  # at each rate; the node's own figures cover the last five


class Stream:
    def __init__(self, client, frames):
        self._client = client
        self._frames = frames
        self._sent = {}
        self.delays = {"detections": [], "obstacles": []}  # milliseconds
        self.publishers = Publishers(client, frames[0])
        self._listen(Detection3DArray, "detections")
        self._listen(PointCloud2, "obstacles")

    def _listen(self, kind, topic):
        def heard(message):
            self.delays[topic].append(1000 * (time.monotonic() - self._sent[nanoseconds(message.header.stamp)]))

        self._client.node.create_subscription(kind, f"sphere_rpn/{topic}", heard, 10)

    def send(self, rate=EASY_RATE):
        self._client.stamp += SECOND // rate
        view = self._frames[len(self._sent) // EASY_RATE % len(self._frames)]
        self._sent[self._client.stamp] = time.monotonic()
        self.publishers.send(view, self._client.stamp)

    def run(self, rate):
        """Returns the median and the longest delay of each topic."""
        for delays in self.delays.values():
            delays.clear()
        for due in time.monotonic() + np.arange(1, SECONDS * rate + 1) / rate:
            self.send(rate)
            self._client.pause(max(due - time.monotonic(), 0.001))
        return {
            topic: f"{np.median(delays):.0f} ms (at most {max(delays):.0f})" for topic, delays in self.delays.items()
        }


def measure(form, parameters):
    frames = views(form, 640, 480, 3)
    started = time.monotonic()
    with closing(Client(input_parameter(form), *parameters)) as client:
        stream = Stream(client, frames)
        client.until(stream.publishers.are_heard, PATIENCE)
        client.until(lambda: stream.delays["detections"], meanwhile=stream.send)
        print(f"{form}: first result after {time.monotonic() - started:.1f} s")
        client.pause(0.5)
        delays = stream.run(EASY_RATE)
        print(f"  at {EASY_RATE} Hz: {delays}; the detector alone {client.status()[1]['detect_ms']} ms")
        for rate in CAMERA_RATES:
            delays = stream.run(rate)
            print(f"  at {rate} Hz: {delays}; {len(stream.delays['detections']) / SECONDS:.1f} detections a second")
        print(f"  peak memory {client.megabytes('VmHWM'):.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--set", action="append", default=[], metavar="NAME:=VALUE", help="a parameter of the node")
    options = parser.parse_args()
    for name in options.input:
        measure(name, options.set)
