"""sensor_msgs/PointCloud2 layouts. A message is anything with those fields: rclpy's or a bag's."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .checks import refuse_too_many
from .cloud import Cloud, point_columns

_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))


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


def packed_color(rgb: Array) -> Array:
    """(N,) float32 whose bits hold (N, 3) uint8, as ROS expects of a field named rgb."""
    return np.asarray((rgb.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32))
