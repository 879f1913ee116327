"""The real node on 640 x 480 frames: its start, delay, highest rate and memory."""

import time

import numpy as np
from sensor_msgs.msg import PointCloud2

from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import nanoseconds
from sphere_rpn_ros.convert import filled

from .client import Client
from .views import views

view = views(640, 480, 1)[0]
fields = view.cloud_message(0)


def stream(live, camera, rate, links):
    """Delays in milliseconds, over six seconds."""
    message, sent, delays = filled(PointCloud2(), fields), {}, []
    for due in time.monotonic() + np.arange(6 * rate) / rate:
        live.stamp += 10**9 // rate
        if links:
            live.send_transforms(live.stamp, links)
        filled(message, {"header": builders.header(live.stamp, "camera_optical")})
        while time.monotonic() < due:
            live.until(lambda due=due: live.got["detections"] or time.monotonic() > due)
            if live.got["detections"] and (stamp := nanoseconds(live.got["detections"].pop(0).header.stamp)) in sent:
                delays.append(1000 * (time.monotonic() - sent[stamp]))
        sent[live.stamp] = time.monotonic()
        camera.publish(message)
    return delays


for threads, links in ((1, []), (2, []), (1, [("odom", "camera_optical", view.to_room)])):
    started, live = time.monotonic(), Client(f"threads:={threads}")
    live.listen("detections")
    camera = live.node.create_publisher(PointCloud2, "points", 2)
    live.until(lambda: camera.get_subscription_count(), 300)  # noqa: B023
    first = filled(PointCloud2(), fields)
    live.until(lambda: live.got["detections"], meanwhile=lambda: camera.publish(first))  # noqa: B023
    start, delays = time.monotonic() - started, stream(live, camera, 10, links)
    inside, alone = map(float, map(live.status()[1].get, ("delay_ms", "detect_ms")))
    stream(live, camera, 60, links)
    print(
        f"{threads} thread(s){', mapping' * bool(links)}: first result after {start:.1f} s; detect {alone:.1f} ms;",
        f"in the node {inside:.1f} ms;",
        f"publish to detection {np.median(delays):.1f} ms (p99 {np.percentile(delays, 99):.1f});",
        f"at most {live.status()[1]['rate_hz']} Hz in {live.megabytes('VmHWM'):.0f} MB",
    )
    live.close()
