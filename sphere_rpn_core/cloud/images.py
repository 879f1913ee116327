"""The pixels of sensor_msgs/Image and CompressedImage. A message is anything with those fields: rclpy's or a bag's."""

from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .rvl import decode_rvl

_MILLIMETER = 0.001
_SATURATED = 65535  # what some cameras give for a pixel without a return
_FARTHEST = 60.0  # metres; a depth image with nothing nearer is in another unit
_CONFIG_BYTES = 12  # before the image in `compressedDepth`: a format, and two floats that scale inverse depth

_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
# By encoding: the values in a pixel, and OpenCV's conversion to RGB.
_COLOR_LAYOUTS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "8uc4": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8uc1": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
    # OpenCV names a Bayer pattern from its second row and column.
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
_PLANAR = ("nv12", "nv21")  # half as many rows of chroma follow the rows of luma
_LUMA_CHANNEL = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}
_VIDEO_LUMA = (12, 240)  # video keeps luma within 16 to 235, but for a little overshoot
_MAX_OVERSHOOT_SHARE = 0.002
_LUMA_TO_VIDEO = np.round(16 + np.arange(256) * 219 / 255).astype(np.uint8)
_CHROMA_TO_VIDEO = np.round(128 + (np.arange(256) - 128) * 224 / 255).astype(np.uint8)


def depth_pixels(message: Any, unit: float | None = None) -> Array:
    """(height, width) float32 metres, NaN without a return. `unit` is in metres; None takes ROS's convention."""
    if hasattr(message, "format"):
        return _in_meters(_decompressed_depth(message), unit)
    value_type = _DEPTH_TYPES.get(message.encoding.lower())
    if value_type is None:
        raise InputError(f"the encoding {message.encoding!r} holds no distances; depth must be 16UC1 or 32FC1")
    return _in_meters(_raw_pixels(message, value_type, message.height, channels=1), unit)


def color_pixels(message: Any) -> Array:
    """(height, width, 3) uint8."""
    if hasattr(message, "format"):
        return _decompressed_color(message)
    name = message.encoding.lower()
    encoding = _with_8_bits(name)
    if encoding not in _COLOR_LAYOUTS:
        raise InputError(f"the color encoding {message.encoding!r} is not RGB, BGR, mono, YUV 4:2:2, NV21 or Bayer")
    rows = message.height * 3 // 2 if encoding in _PLANAR else message.height
    pixels = _raw_pixels(message, "u1" if name == encoding else "u2", rows, _COLOR_LAYOUTS[encoding][0])
    if encoding in _PLANAR:
        pixels = _in_video_range(pixels, luma=np.s_[: message.height])
    elif encoding in _LUMA_CHANNEL:
        pixels = _in_video_range(pixels, luma=np.s_[..., _LUMA_CHANNEL[encoding]])
    return _as_rgb(pixels, encoding)


def decode_depth(data: bytes | Array, unit: float | None = None) -> Array:
    """As `depth_pixels`, from the bytes of a PNG or TIFF file."""
    return _in_meters(_decoded(data, cv2.IMREAD_UNCHANGED), unit)


def decode_color(data: bytes | Array) -> Array:
    """As `color_pixels`, from the bytes of an image file."""
    return _as_rgb(_decoded(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION), "bgr8")


def _with_8_bits(encoding: str) -> str:
    return encoding.replace("16", "8")


def _raw_pixels(image: Any, value_type: str, rows: int, channels: int) -> Array:
    """A view of the message's bytes."""
    dtype = np.dtype((">" if image.is_bigendian else "<") + value_type)
    row_bytes = image.width * channels * dtype.itemsize
    if rows * row_bytes == 0:
        raise InputError("the image is empty")
    if len(image.data) < rows * row_bytes:
        raise InputError(f"the image's data is cut short: {len(image.data):,} bytes for {image.width} x {image.height}")
    # Some drivers fill in the step wrongly, so it counts only where the data bears it out.
    is_padded = image.step >= row_bytes and len(image.data) >= (rows - 1) * image.step + row_bytes
    strides = (image.step if is_padded else row_bytes, channels * dtype.itemsize, dtype.itemsize)
    pixels: Array = np.ndarray((rows, image.width, channels), dtype, image.data, strides=strides)
    return pixels[..., 0] if channels == 1 else pixels


def _decoded(data: bytes | Array, mode: int) -> Array:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode) if len(data) else None
    if pixels is None:
        raise InputError("a compressed image is damaged, or is not PNG, JPEG or TIFF")
    return pixels


def _decompressed_color(message: Any) -> Array:
    """Its format reads like "bayer_rggb8; jpeg compressed bgr8": what it was, the codec, and what it was made into."""
    encoding, _, codec = message.format.lower().partition(";")
    is_mosaic = encoding.startswith("bayer") and "mono" not in codec and _with_8_bits(encoding) in _COLOR_LAYOUTS
    if not is_mosaic:
        return decode_color(message.data)
    pixels = _decoded(message.data, cv2.IMREAD_ANYCOLOR)
    return _as_rgb(pixels, _with_8_bits(encoding) if pixels.ndim == 2 else "bgr8")


def _in_video_range(yuv: Array, luma: Any) -> Array:
    """OpenCV expects it, and would clip the shadows and highlights of cameras that use all of 0 to 255."""
    sample = yuv[luma][::8, ::8]
    if ((sample < _VIDEO_LUMA[0]) | (sample > _VIDEO_LUMA[1])).mean() <= _MAX_OVERSHOOT_SHARE:
        return yuv
    scaled = cv2.LUT(yuv, _CHROMA_TO_VIDEO)
    scaled[luma] = cv2.LUT(yuv[luma], _LUMA_TO_VIDEO)
    return scaled


def _as_rgb(pixels: Array, encoding: str) -> Array:
    if pixels.itemsize == 2:
        unused_bits = max(int(pixels.max()).bit_length() - 8, 0)  # sensors of 10 or 12 bits leave the top ones empty
        pixels = (pixels >> unused_bits).astype(np.uint8)
    conversion = _COLOR_LAYOUTS[encoding][1]
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise InputError(f"an image in {encoding} cannot be {pixels.shape[1]} x {pixels.shape[0]}") from error


def _decompressed_depth(message: Any) -> Array:
    data = np.frombuffer(message.data, np.uint8)
    encoding, _, codec = message.format.lower().partition(";")
    if "compresseddepth" not in message.format.lower():
        if "jpeg" in message.format.lower():
            raise InputError(
                "depth is compressed as an 8-bit JPEG, which has lost its distances; "
                "use the raw topic or the compressedDepth transport"
            )
        return _decoded(data, cv2.IMREAD_UNCHANGED)
    image = data[_CONFIG_BYTES:]
    pixels = decode_rvl(image) if "rvl" in codec else _decoded(image, cv2.IMREAD_UNCHANGED)
    if encoding != "32fc1":
        return pixels
    scale, offset = data[4:_CONFIG_BYTES].view("<f4")
    return np.asarray(scale / (np.where(pixels > 0, pixels, np.float32("nan")) - offset))


def _in_meters(pixels: Array, unit: float | None) -> Array:
    if pixels.ndim != 2 or pixels.itemsize == 1:
        raise InputError("the depth image has 8 bits or several channels, and so is a picture without distances")
    if pixels.dtype.kind == "f":
        meters = np.multiply(pixels, unit or 1, dtype=np.float32)
        has_return = (meters > 0) & (meters < np.inf)
    else:
        meters = np.multiply(pixels, unit or _MILLIMETER, dtype=np.float32)
        has_return = (pixels > 0) & (pixels != _SATURATED)
    np.copyto(meters, np.nan, where=~has_return)
    if unit is None:
        _refuse_other_unit(meters)
    return np.asarray(meters)


def _refuse_other_unit(meters: Array) -> None:
    sample = meters[::8, ::8]
    sample = sample[sample > 0]
    if len(sample) and (sample > _FARTHEST).mean() > 0.9:
        raise InputError(
            f"nearly all of the depth image is over {_FARTHEST:.0f} m away: its unit looks like millimetres or "
            "centimetres; name it with the parameter depth_unit, or with --depth-unit"
        )
