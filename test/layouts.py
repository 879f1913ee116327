"""One cloud as different drivers lay it out. Each function gives the fields of a PointCloud2."""

import numpy as np
import scenes

from sphere_rpn_core.cloud.cloud import Cloud
from sphere_rpn_core.cloud.pointcloud2 import message_fields


def laid_out(fields, step, hole=np.nan, alpha=0, row_padding=0, order="<", **changes):
    """`fields` are names, types and offsets."""
    sample, height = scenes.view(), scenes.CAMERA.height
    names, formats, offsets = zip(*fields, strict=True)
    layout = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": step})
    records = np.zeros(len(sample), layout)
    packed = (sample.rgb.astype(np.uint32) @ [1 << 16, 1 << 8, 1] + (alpha << 24)).astype(np.uint32)
    columns = dict(zip("xyzrgb", [*np.where(np.isnan(sample.xyz), hole, sample.xyz).T, *sample.rgb.T], strict=True))
    for name in names:
        records[name] = packed.view(layout[name]) if name.startswith("rgb") else columns.get(name, 7)
    message = message_fields(Cloud(records.reshape(height, -1)))
    rows = (records.byteswap() if order == ">" else records).view(np.uint8).reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, row_padding)), constant_values=99)
    return message | {"data": rows.ravel(), "row_step": rows.shape[1], "is_bigendian": order == ">"} | changes


XYZ = [("x", "f4", 0), ("y", "f4", 4), ("z", "f4", 8)]
USUAL = [*XYZ, ("rgb", "f4", 12)]
SAME = {
    "clean": lambda: laid_out(USUAL, 16),
    "rgba as a float that can be NaN": lambda: laid_out([*XYZ, ("rgba", "f4", 12)], 16, alpha=255),
    "rgb as uint32": lambda: laid_out([*XYZ, ("rgb", "u4", 12)], 16),
    "split colour": lambda: laid_out([*XYZ, ("r", "u1", 12), ("g", "u1", 13), ("b", "u1", 14)], 15),
    "padded points": lambda: laid_out([*XYZ, ("rgb", "f4", 16)], 32),
    "out of order and mixed": lambda: laid_out(
        [("z", "f4", 2), ("ring", "u2", 0), ("rgb", "u4", 18), ("x", "f4", 14), ("y", "f8", 6)], 23
    ),
    "unaligned float64": lambda: laid_out([("x", "f8", 1), ("y", "f8", 9), ("z", "f8", 17), ("rgb", "f4", 25)], 29),
    "big-endian": lambda: laid_out(USUAL, 16, order=">"),
    "padded rows": lambda: laid_out(USUAL, 16, row_padding=24),
    "row_step is the whole buffer": lambda: laid_out(USUAL, 16, row_step=16 * len(scenes.view())),
    "row_step is the width": lambda: laid_out(USUAL, 16, row_step=scenes.CAMERA.width),
    "holes at infinity": lambda: laid_out(USUAL, 16, hole=np.inf, is_dense=True),
    "holes at the origin": lambda: laid_out(USUAL, 16, hole=0, is_dense=True),
}
REFUSED = {
    "cut short": lambda: (whole := SAME["clean"]()) | {"data": whole["data"][:-5]},
    "no field z": lambda: (whole := SAME["clean"]()) | {"fields": whole["fields"][:2]},
    "past point_step": lambda: SAME["clean"]() | {"point_step": 14},
    "the limit is": lambda: SAME["clean"]() | {"width": 10**7},
}
