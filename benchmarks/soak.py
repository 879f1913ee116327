"""The real node under overload and abuse: python -m benchmarks.soak [MINUTES]"""

import sys
import time
from contextlib import closing

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled

from .client import Client
from .views import views

PERIOD = 30  # seconds
WARM_UP = 4  # periods
SIZES = ((320, 240), (212, 120), (640, 480), (424, 240))


def clouds_with_poses():
    """The last one is broken."""
    clouds = []
    for number, size in enumerate(SIZES):
        view = views(*size, len(SIZES))[number]
        clouds.append((filled(PointCloud2(), view.cloud_message(0)), view.to_room))
    return [*clouds, (filled(PointCloud2(), view.cloud_message(0) | {"width": 9999}), view.to_room)]


def start_camera(live, qos):
    camera = live.node.create_publisher(PointCloud2, "points", qos)
    live.until(camera.get_subscription_count, 300)
    return camera


def flood(live, camera, clouds, rate, rng):
    """For one period. Returns how many clouds were sent, and for each answered one when it left and came back."""
    live.stamp = 1000 * SECOND  # time jumps back
    sent, answered, started = {}, [], time.monotonic()
    while (now := time.monotonic()) < started + PERIOD:
        if now >= started + len(sent) / rate:
            cloud, pose = clouds[-1 if len(sent) % 10 == 9 else rng.integers(len(SIZES))]
            live.stamp += int(SECOND / rate)
            live.send_transforms(live.stamp, [("odom", "eye", pose)])
            sent[live.stamp] = time.monotonic()
            camera.publish(filled(cloud, {"header": builders.header(live.stamp, "eye")}))
        live.pause(0.0001)
        stamps = [nanoseconds(message.header.stamp) for message in live.got["detections"]]
        answered += [(sent[stamp] - started, time.monotonic() - started) for stamp in stamps if stamp in sent]
        for received in live.got.values():
            received.clear()
    return len(sent), *np.transpose(answered)


def soak(live, periods):
    live.listen("detections", "labeled_points", "obstacles", "objects", "keepout")
    clouds, camera, rate, rng = clouds_with_poses(), start_camera(live, 2), 70.0, np.random.default_rng(0)
    memory, delays, beyond, silences = [], [], [], []
    print("minute  sent/s  done/s  delay ms  p99 ms  longest silence s  MB")
    for period in range(periods):
        if period % 4 == 3:  # the publisher restarts, with the other reliability
            live.node.destroy_publisher(camera)
            camera = start_camera(live, qos_profile_sensor_data if period % 8 == 3 else 2)
        count, left, back = flood(live, camera, clouds, rate, rng)
        # Its own memory: how much of the libraries' code is resident depends on what else the computer does.
        memory.append(live.megabytes("RssAnon"))
        delays.append(1000 * (back - left))
        # The worker never rests, so from the last answer but one to this one it processed exactly two frames.
        beyond.append(delays[-1][2:] - 1000 * (back[2:] - back[:-2]))
        silences.append(np.diff([0, *back, PERIOD]).max())
        usual, worst = np.percentile(delays[-1], [50, 99])
        rates = f"{(period + 1) * PERIOD / 60:6.1f}  {count / PERIOD:6.0f}  {len(back) / PERIOD:6.0f}"
        print(f"{rates}  {usual:8.1f}  {worst:6.1f}  {silences[-1]:17.2f}  {memory[-1]:.0f}", flush=True)
        rate = 3 * len(back) / PERIOD
    settled, delays, beyond = memory[min(WARM_UP, periods) - 1 :], np.concatenate(delays), np.concatenate(beyond)
    print(f"a frame takes {1000 * periods * PERIOD / len(delays):.1f} ms; longest silence {max(silences):.2f} s")
    print("delay in ms (median, 99th percentile, most):", np.percentile(delays, [50, 99, 100]).round(1))
    print("beyond two frames' time, transport included:", np.percentile(beyond, [50, 99, 100]).round(1))
    print(f"memory after warm-up: {min(settled):.0f} to {max(settled):.0f} MB", live.status()[1])


if __name__ == "__main__":
    with closing(Client()) as live:
        soak(live, round(float(sys.argv[1] if sys.argv[1:] else 30) * 60 / PERIOD))
        started = time.monotonic()
        live.process.terminate()
        print(f"SIGTERM: status {live.process.wait()} after {time.monotonic() - started:.2f} s")
