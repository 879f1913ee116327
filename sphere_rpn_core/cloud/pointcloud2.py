"""sensor_msgs/PointCloud2 and Image layouts. A message is anything with those fields: rclpy's or a bag's."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .checks import refuse_too_many
from .cloud import Cloud, point_columns, project_depth

_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
_DEPTH = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_COLOUR = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0] * 3),
}


def from_message(message: Any) -> Cloud:
    """A view of the message's bytes."""
    height, width, step, data = message.height, message.width, message.point_step, message.data
    if height * width == 0:
        return Cloud.of(point_columns(np.empty((0, 3), np.float32), None))
    refuse_too_many(height * width)
    fields = {field.name: field for field in message.fields if field.datatype in _TYPES}
    order = ">" if message.is_bigendian else "<"
    formats = [np.dtype(order + _TYPES[field.datatype]) for field in fields.values()]
    for field, kind in zip(fields.values(), formats, strict=True):
        if field.offset + kind.itemsize > step:
            raise InputError(
                f"field {field.name!r} ends at byte {field.offset + kind.itemsize}, past point_step {step}"
            )
    if len(data) < height * width * step:
        raise InputError(
            f"the cloud's data is cut short: {len(data):,} bytes for {width} x {height} points of {step} bytes"
        )
    # Some drivers fill in row_step wrongly, so it counts only where the data bears it out.
    padded = message.row_step >= width * step and len(data) >= (height - 1) * message.row_step + width * step
    layout = np.dtype(
        {"names": list(fields), "formats": formats, "offsets": [f.offset for f in fields.values()], "itemsize": step}
    )
    return Cloud(
        np.ndarray((height, width), layout, data, strides=(message.row_step if padded else width * step, step))
    )


def message_fields(cloud: Cloud) -> dict[str, Any]:
    """All of a PointCloud2 but its header."""
    records, codes = np.ascontiguousarray(cloud.records), {np.dtype(kind): code for code, kind in _TYPES.items()}
    layout = (records.dtype.fields or {}).items()
    return {
        "height": records.shape[0],
        "width": records.shape[1],
        "fields": [{"name": name, "offset": at[1], "datatype": codes[at[0]], "count": 1} for name, at in layout],
        "point_step": records.itemsize,
        "row_step": records.itemsize * records.shape[1],
        "data": records.ravel().view(np.uint8),
    }


def packed_colour(rgb: Array) -> Array:
    """(N,) float32 whose bits hold (N, 3) uint8, as ROS expects of a field named rgb."""
    return np.asarray((rgb.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32))


def depth_pixels(image: Any) -> Array:
    """(height, width) metres."""
    if image.encoding not in _DEPTH:
        raise InputError(f"depth encoding {image.encoding!r} is not one of {', '.join(_DEPTH)}")
    kind, unit = _DEPTH[image.encoding]
    return np.asarray(
        _pixels(image, np.dtype((">" if image.is_bigendian else "<") + kind), 1)[..., 0] * np.float32(unit)
    )


def colour_pixels(image: Any) -> Array:
    """(height, width, 3) uint8."""
    if image.encoding not in _COLOUR:
        raise InputError(f"colour encoding {image.encoding!r} is not one of {', '.join(_COLOUR)}")
    channels, order = _COLOUR[image.encoding]
    return _pixels(image, np.dtype("u1"), channels)[..., order]


def _pixels(image: Any, kind: np.dtype[Any], channels: int) -> Array:
    if image.step < image.width * channels * kind.itemsize or len(image.data) < image.height * image.step:
        raise InputError(f"the image's data is cut short: {len(image.data):,} bytes for {image.width} x {image.height}")
    strides = (image.step, channels * kind.itemsize, kind.itemsize)
    return np.ndarray((image.height, image.width, channels), kind, image.data, strides=strides)


def from_images(depth: Array, colour: Array | None, matrix: Array) -> Cloud:
    """An organised cloud from depth in metres, colour aligned to it, and the 3 x 3 camera matrix, flat."""
    if not matrix[0] > 0 < matrix[4]:
        raise InputError("the camera info has no focal length: the camera is not calibrated")
    xyz = project_depth(depth, matrix[0], matrix[4], matrix[2], matrix[5])
    return Cloud.of(point_columns(xyz, None if colour is None else colour.reshape(-1, 3)), len(depth))
