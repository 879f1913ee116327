"""The messages of a depth camera, as dictionaries and in the forms that drivers send."""

import struct
from functools import cache
from io import BytesIO

import numpy as np
import scenes
from PIL import Image

from sphere_rpn_core.cloud.lens import Lens

FRAME = "camera_optical"
FOCAL = 1 / np.diff(scenes.CAMERA.rays()[:2, 0].astype(float))[0]
LENS = Lens(scenes.CAMERA.width, scenes.CAMERA.height, FOCAL, FOCAL, 119.5, 89.5)


@cache
def millimeters():
    return np.nan_to_num(scenes.view().xyz[:, 2] * 1000).round().astype(np.uint16).reshape(LENS.height, LENS.width)


def colors():
    return scenes.view().rgb.reshape(LENS.height, LENS.width, 3)


def image(pixels, encoding):
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    height, width = pixels.shape[:2]
    return {"height": height, "width": width, "encoding": encoding, "step": len(data) // height, "data": data}


def compressed(data, form):
    return {"format": form, "data": np.frombuffer(data, np.uint8)}


def encoded(pixels, form):
    Image.fromarray(pixels).save(file := BytesIO(), form, quality=95)
    return file.getvalue()


def info(lens=LENS, **changes):
    matrices = {"k": lens.matrix.ravel(), "p": np.c_[lens.matrix, np.zeros(3)].ravel()}
    distortion = {"distortion_model": "equidistant" if lens.is_fisheye else "plumb_bob", "d": np.array(lens.distortion)}
    return {"width": lens.width, "height": lens.height} | matrices | distortion | changes


def kind_of(message):
    name = "CameraInfo" if "k" in message else "CompressedImage" if "format" in message else "Image"
    return f"sensor_msgs/msg/{name}"


def rvl(pixels):
    """The payload of `compressedDepth rvl`."""
    values = pixels.ravel().tolist()
    numbers = []
    index = previous = 0
    while index < len(values):
        start = index
        while index < len(values) and values[index] == 0:
            index += 1
        first = index
        while index < len(values) and values[index] != 0:
            index += 1
        numbers += [first - start, index - first]
        for value in values[first:index]:
            step = value - previous
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
            previous = value
    digits = ""
    for number in numbers:
        while number > 7:
            digits += f"{8 | number & 7:x}"
            number >>= 3
        digits += f"{number:x}"
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()


def realsense():
    """By topic, with depth as a PNG and color raw."""
    depth = compressed(bytes(12) + encoded(millimeters(), "PNG"), "16UC1; compressedDepth png")
    return {
        "camera/depth/camera_info": info(),
        "camera/color/camera_info": info(),
        "camera/depth/image_rect_raw/compressedDepth": depth,
        "camera/color/image_raw": image(colors(), "rgb8"),
    }
