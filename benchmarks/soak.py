"""The real node under overload and abuse: python -m benchmarks.soak [MINUTES]"""

import sys
import time

import numpy as np
import scenes
from live import running
from rclpy.qos import qos_profile_sensor_data

from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.robot import messages
from sphere_rpn_core.robot.transforms import nanoseconds
from sphere_rpn_ros.convert import filled

minutes, rng = float(sys.argv[1]) if sys.argv[1:] else 30, np.random.default_rng(0)
poses = [scenes.camera_pose((0.5, y, 1.3), yaw, 0.3) for y, yaw in ((2.5, 0), (1, 0.5), (4, -0.5), (2, 0.2))]
cameras = [scenes.Camera(*size, 75) for size in ((320, 240), (212, 120), (424, 240), (256, 192))]
views = [
    (p, scenes.cloud_of(scenes.look(scenes.lounge(), p, c), c.height)) for p, c in zip(poses, cameras, strict=True)
]

with running() as live:
    live.listen("labeled_points", "obstacles", "objects", "keepout")
    clouds = [(pose, filled(live.cloud_type(), message_fields(cloud))) for pose, cloud in views]
    broken = filled(live.cloud_type(), message_fields(views[0][1]) | {"width": 9999})
    camera, rate, memory, worst_gap = live.camera(), 70.0, [], 0.0
    print("minute  sent/s  done/s  delay ms  p99 ms  longest gap s  MB")
    for period in range(round(minutes * 2)):
        if period % 4 == 3:  # the publisher restarts, with the other reliability
            live.node.destroy_publisher(camera)
            camera = live.camera(qos=qos_profile_sensor_data if period % 8 == 3 else 2)
        live.stamp = 1000 * 10**9  # and time jumps back
        sent, answered, delays, started = {}, [time.monotonic()], [], time.monotonic()
        while (now := time.monotonic()) < started + 30:
            if now >= started + len(sent) / rate:
                pose, cloud = clouds[rng.integers(len(clouds))]
                live.stamp += int(1e9 / rate)
                live.send_transforms(live.stamp, [("odom", "eye", pose)])
                sent[live.stamp] = time.monotonic()
                camera.publish(
                    filled(broken if len(sent) % 10 == 0 else cloud, {"header": messages.header(live.stamp, "eye")})
                )
            live.pause(0.0001)
            for message in live.got["detections"]:
                answered.append(time.monotonic())
                delays += [
                    1000 * (answered[-1] - sent[stamp])
                    for stamp in [nanoseconds(message.header.stamp)]
                    if stamp in sent
                ]
            for received in live.got.values():
                received.clear()
        # Its own memory: how much of the libraries' code is resident depends on what else the computer does.
        memory.append(live.megabytes("RssAnon"))
        gap, done = np.diff([*answered, time.monotonic()]).max(), len(delays) / 30
        usual, worst = np.percentile(delays, [50, 99])
        rates = f"{(period + 1) / 2:6.1f}  {len(sent) / 30:6.0f}  {done:6.0f}"
        print(f"{rates}  {usual:8.1f}  {worst:6.1f}  {gap:13.2f}  {memory[-1]:.0f}", flush=True)
        rate, worst_gap = 3 * done, max(gap, worst_gap)
    settled = memory[min(4, len(memory) - 1) :]
    print(
        f"memory after two minutes: {min(settled):.0f} to {max(settled):.0f} MB; longest gap {worst_gap:.2f} s",
        live.status()[1],
    )
    started = time.monotonic()
    live.process.terminate()
    print(f"SIGTERM: status {live.process.wait()} after {time.monotonic() - started:.2f} s")
