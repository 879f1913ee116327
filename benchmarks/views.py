"""Simulated camera frames of one furnished room as ROS messages, for the benchmarks of the node."""

from typing import NamedTuple

import cv2
import numpy as np

from sphere_rpn_core.cloud.lens import Lens
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.simulation.tour import CAMERA_FRAME
from sphere_rpn_core.util.time import SECOND
from sphere_rpn_ros.convert import filled, message_type

from .room import FIELD_OF_VIEW, lap

FORMS = ("cloud", "images", "compressed")
COLOR_FRAME = "color_optical_frame"
_BASELINE = 0.015  # metres between the two lenses, so that color has to be registered


class View(NamedTuple):
    messages: dict  # by topic; the last one makes the frame
    links: list  # parents, children and matrices, from `map` to the camera


def views(form, width, height, count):
    return [_view(frame, form) for frame in lap(width, height, count)]


def input_parameter(form):
    return "points:=points" if form == "cloud" else "depth:=camera/depth/image_raw"


def _view(frame, form):
    links = [
        ("map", "odom", frame.correction),
        ("odom", "base_footprint", frame.odometry),
        ("base_footprint", CAMERA_FRAME, frame.mount),
        (CAMERA_FRAME, COLOR_FRAME, planar_pose(x=_BASELINE)),
    ]
    if form == "cloud":
        return View({"points": _message("PointCloud2", CAMERA_FRAME, frame.cloud_message(0))}, links)
    color = frame.sample.rgb.reshape(frame.height, -1, 3)
    depth = np.nan_to_num(frame.sample.xyz[:, 2] * 1000).astype(np.uint16).reshape(frame.height, -1)
    messages = {
        "camera/color/camera_info": _info(COLOR_FRAME, *depth.shape),
        "camera/depth/camera_info": _info(CAMERA_FRAME, *depth.shape),
    }
    if form == "images":
        messages["camera/color/image_raw"] = _image(COLOR_FRAME, color, "rgb8")
        messages["camera/depth/image_raw"] = _image(CAMERA_FRAME, depth, "16UC1")
    else:
        jpeg = {"format": "rgb8; jpeg compressed bgr8", "data": cv2.imencode(".jpg", color[..., ::-1])[1].ravel()}
        png = np.concatenate([np.zeros(12, np.uint8), cv2.imencode(".png", depth)[1].ravel()])
        messages["camera/color/image_raw/compressed"] = _message("CompressedImage", COLOR_FRAME, jpeg)
        messages["camera/depth/image_raw/compressedDepth"] = _message(
            "CompressedImage", CAMERA_FRAME, {"format": "16UC1; compressedDepth png", "data": png}
        )
    return View(messages, links)


def _message(kind, frame_id, values):
    return filled(message_type(f"sensor_msgs/{kind}")(), values | {"header": {"frame_id": frame_id}})


def _image(frame_id, pixels, encoding):
    height, width = pixels.shape[:2]
    data = pixels.ravel().view(np.uint8)
    values = {"height": height, "width": width, "encoding": encoding, "step": len(data) // height, "data": data}
    return _message("Image", frame_id, values)


def _info(frame_id, height, width):
    focal = width / 2 / np.tan(np.radians(FIELD_OF_VIEW) / 2)
    lens = Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
    return _message("CameraInfo", frame_id, {"height": height, "width": width, "k": lens.matrix.ravel()})


class Publishers:
    """Of the topics of some views."""

    def __init__(self, client, view, qos=2):
        self._client = client
        self._publishers = {
            topic: client.node.create_publisher(type(message), topic, qos) for topic, message in view.messages.items()
        }

    def are_heard(self):
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def send(self, view, stamp):
        self._client.send_transforms(stamp, view.links)
        for topic, message in view.messages.items():
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
            self._publishers[topic].publish(message)

    def close(self):
        for publisher in self._publishers.values():
            self._client.node.destroy_publisher(publisher)
