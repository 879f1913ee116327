"""The real node under overload and abuse: python -m benchmarks.soak [MINUTES]"""

import sys
import time

import numpy as np
import scenes
from live import running
from rclpy.qos import qos_profile_sensor_data

from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled

PERIOD, WARM_UP = 30, 4  # seconds, and periods
VIEWS = (((320, 240), 2.5, 0), ((212, 120), 1, 0.5), ((640, 480), 4, -0.5), ((424, 240), 2, 0.2))  # size, y, yaw


def clouds_with_poses(live):
    """The last one is broken."""
    clouds = []
    for size, y, yaw in VIEWS:
        pose, camera = scenes.camera_pose((0.5, y, 1.3), yaw, 0.3), scenes.Camera(*size, 75)
        fields = message_fields(scenes.cloud_of(scenes.look(scenes.lounge(), pose, camera), camera.height))
        clouds.append((filled(live.cloud_type(), fields), pose))
    return [*clouds, (filled(live.cloud_type(), fields | {"width": 9999}), pose)]


def flood(live, camera, clouds, rate, rng):
    """For one period. Returns how many clouds were sent, and for each answered one when it left and came back."""
    live.stamp = 1000 * SECOND  # time jumps back
    sent, answered, started = {}, [], time.monotonic()
    while (now := time.monotonic()) < started + PERIOD:
        if now >= started + len(sent) / rate:
            cloud, pose = clouds[-1 if len(sent) % 10 == 9 else rng.integers(len(VIEWS))]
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
    live.listen("labeled_points", "obstacles", "objects", "keepout")
    clouds, camera, rate, rng = clouds_with_poses(live), live.camera(), 70.0, np.random.default_rng(0)
    memory, delays, beyond, silences = [], [], [], []
    print("minute  sent/s  done/s  delay ms  p99 ms  longest silence s  MB")
    for period in range(periods):
        if period % 4 == 3:  # the publisher restarts, with the other reliability
            live.node.destroy_publisher(camera)
            camera = live.camera(qos=qos_profile_sensor_data if period % 8 == 3 else 2)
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
    with running() as live:
        soak(live, round(float(sys.argv[1] if sys.argv[1:] else 30) * 60 / PERIOD))
        started = time.monotonic()
        live.process.terminate()
        print(f"SIGTERM: status {live.process.wait()} after {time.monotonic() - started:.2f} s")
