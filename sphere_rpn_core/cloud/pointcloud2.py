"""sensor_msgs/PointCloud2 layouts. A message is anything with those fields: rclpy's or a bag's."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .checks import refuse_too_many
from .cloud import Cloud, point_columns

_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
_CODES = {np.dtype(kind): code for code, kind in _TYPES.items()}


def from_message(message: Any) -> Cloud:
    """A view of the message's bytes."""
    height, width = message.height, message.width
    if height * width == 0:
        return Cloud.of(point_columns(np.empty((0, 3), np.float32), None))
    refuse_too_many(height * width)
    layout = _point_layout(message)
    size = len(message.data)
    step = message.point_step
    if size < height * width * step:
        raise InputError(f"the cloud's data is cut short: {size:,} bytes for {width} x {height} points of {step} bytes")
    # Some drivers fill in row_step wrongly, so it counts only where the data bears it out.
    is_padded = message.row_step >= width * step and size >= (height - 1) * message.row_step + width * step
    row_step = message.row_step if is_padded else width * step
    return Cloud(np.ndarray((height, width), layout, message.data, strides=(row_step, step)))


def _point_layout(message: Any) -> np.dtype[Any]:
    fields = {field.name: field for field in message.fields if field.datatype in _TYPES}
    order = ">" if message.is_bigendian else "<"
    formats = [np.dtype(order + _TYPES[field.datatype]) for field in fields.values()]
    offsets = [field.offset for field in fields.values()]
    for name, offset, kind in zip(fields, offsets, formats, strict=True):
        end = offset + kind.itemsize
        if end > message.point_step:
            raise InputError(f"field {name!r} ends at byte {end}, past point_step {message.point_step}")
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": message.point_step})


def message_fields(cloud: Cloud) -> dict[str, Any]:
    """All of a PointCloud2 but its header."""
    records = np.ascontiguousarray(cloud.records)
    fields = [
        {"name": name, "offset": offset, "datatype": _CODES[kind], "count": 1}
        for name, (kind, offset, *_) in (records.dtype.fields or {}).items()
    ]
    return {
        "height": records.shape[0],
        "width": records.shape[1],
        "fields": fields,
        "point_step": records.itemsize,
        "row_step": records.itemsize * records.shape[1],
        "data": records.ravel().view(np.uint8),
    }


def packed_color(rgb: Array) -> Array:
    """(N,) float32 whose bits hold (N, 3) uint8, as ROS expects of a field named rgb."""
    return np.asarray((rgb.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32))
