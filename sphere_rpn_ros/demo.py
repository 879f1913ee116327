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

    stops, points, colors = list(demo_tour()), [], []
    wait_for("sign of life", lambda: camera.heard and camera.count_publishers(labeled.topic_name), 600)
    for stop in stops:
        camera.show(stop)
        wait_for("labelled cloud", lambda: clouds, 60)
        cloud = from_message(clouds.pop())
        points.append(transform_points(stop.to_room, cloud.xyz[::5]))
        colors.append(np.zeros_like(cloud.xyz[::5], np.uint8) if cloud.rgb is None else cloud.rgb[::5])
    maps.clear()
    wait_for("object map", lambda: len(maps) > 1, 10)
    objects = [DrawnObject(*read_detection(detection)) for detection in maps[-1].detections]
    return Drawing.of(
        "Objects mapped by the node on a simulated tour", np.concatenate(points), np.concatenate(colors), objects
    )
