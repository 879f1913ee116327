"""Runs the real node on a simulated camera, prints what it found and draws it."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.cloud.pointcloud2 import from_message
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.messages.builders import read_detection
from sphere_rpn_core.report.drawing import Drawing, DrawnObject
from sphere_rpn_core.report.picture import draw
from sphere_rpn_core.simulation.tour import demo_tour

from .process import ros_process
from .simulated_camera import SimulatedCamera

_START_TIMEOUT = 600.0  # seconds; the first start compiles the kernels
_ANSWER_TIMEOUT = 60.0
_DRAWN_STRIDE = 5  # one point in so many is drawn


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default=Path("demo.png"))
    picture = parser.parse_args().picture
    with ros_process() as stop:
        node = subprocess.Popen([Path(get_package_prefix("sphere_rpn_ros"), "lib", "sphere_rpn_ros", "detector_node")])
        try:
            drawing = _tour(lambda: stop.is_set() or node.poll() is not None)
        except TimeoutError as error:
            print(f"demo: {error}", file=sys.stderr)
            return 1
        finally:
            node.terminate()
            node.wait()
    print(drawing.table())
    draw(drawing, picture)
    print(f"\nwrote {picture}")
    return 0 if drawing.objects else 1


def _tour(ended: Callable[[], bool]) -> Drawing:
    camera = SimulatedCamera()
    clouds: list[Any] = []
    maps: list[Any] = []
    labeled = camera.create_subscription(PointCloud2, "/sphere_rpn/labeled_points", clouds.append, 2)
    camera.create_subscription(Detection3DArray, "/sphere_rpn/objects", maps.append, 1)

    def wait_for(what: str, done: Callable[[], Any], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if ended() or time.monotonic() > deadline:
                raise TimeoutError(f"the node gave no {what}")
            rclpy.spin_once(camera, timeout_sec=0.1)

    frames = list(demo_tour())
    points = []
    colors = []
    wait_for("sign of life", lambda: camera.heard and camera.count_publishers(labeled.topic_name), _START_TIMEOUT)
    for frame in frames:
        camera.show(frame)
        wait_for("labelled cloud", lambda: clouds, _ANSWER_TIMEOUT)
        cloud = from_message(clouds.pop())
        assert cloud.rgb is not None  # the colours of the classes
        points.append(transform_points(frame.to_room, cloud.xyz[::_DRAWN_STRIDE]))
        colors.append(cloud.rgb[::_DRAWN_STRIDE])
    maps.clear()
    wait_for("object map", lambda: len(maps) > 1, _ANSWER_TIMEOUT)
    objects = [DrawnObject(*read_detection(detection)) for detection in maps[-1].detections]
    return Drawing.of(
        "Objects mapped by the node on a simulated tour", np.concatenate(points), np.concatenate(colors), objects
    )
