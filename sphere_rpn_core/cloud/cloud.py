"""A cloud as a table of named fields, whether it came from a message, a file or a depth image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .checks import checked_colors

_SPLIT_COLOR = (("r", "g", "b"), ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"))


@dataclass(frozen=True)
class Cloud:
    records: Array  # (height, width) structured; the height is 1 unless the cloud is organized

    def __post_init__(self) -> None:
        if missing := [axis for axis in "xyz" if self.field(axis) is None]:
            fields = ", ".join(self.records.dtype.names or ()) or "none"
            raise InputError(f"the cloud has no field {', '.join(missing)}; its fields are: {fields}")

    @classmethod
    def of(cls, columns: dict[str, Array], height: int = 1) -> "Cloud":
        layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
        records = np.empty(len(next(iter(columns.values()))), layout)
        for name, column in columns.items():
            records[name] = column
        return cls(records.reshape(height, len(records) // height))

    def __len__(self) -> int:
        return self.records.size

    def field(self, name: str) -> Array | None:
        """(height, width). Letter case is ignored, and so is the prefix that CloudCompare puts on extra fields."""
        for own in self.records.dtype.names or ():
            if own.lower().removeprefix("scalar_") == name and self.records.dtype[own].shape == ():
                return self.records[own]
        return None

    @cached_property
    def xyz(self) -> Array:
        """(N, 3) float32, or float64 if the fields are wider."""
        return self._stacked("xyz", np.float32)

    @cached_property
    def rgb(self) -> Array | None:
        """(N, 3) uint8."""
        for name in ("rgb", "rgba"):
            if (packed := self.field(name)) is not None and packed.itemsize == 4:
                # Only the bits count: as a float, a color can be a NaN.
                bits = np.ascontiguousarray(packed.view(packed.dtype.byteorder + "u4"), "<u4")
                channels = bits.view(np.uint8).reshape(-1, 4)
                return checked_colors(np.stack([channels[:, 2], channels[:, 1], channels[:, 0]], 1), len(self))
        names = next((names for names in _SPLIT_COLOR if all(self.field(name) is not None for name in names)), None)
        return checked_colors(self._stacked(names, np.uint8), len(self)) if names else None

    def _stacked(self, names: str | tuple[str, ...], at_least: type) -> Array:
        columns = [column for name in names if (column := self.field(name)) is not None]
        return np.asarray(np.stack(columns, -1, dtype=np.result_type(at_least, *columns)).reshape(-1, 3))


def point_columns(xyz: Array, rgb: Array | None) -> dict[str, Array]:
    """Coordinates and colors under the names that PLY readers expect."""
    colors = {} if rgb is None else dict(zip(("red", "green", "blue"), rgb.T, strict=True))
    return dict(zip("xyz", xyz.T, strict=True)) | colors


def with_labels(cloud: Cloud, label: Array, instance: Array) -> Cloud:
    """The same points in the same order, with their fields in forms that PLY has, and with the two new ones."""
    columns: dict[str, Array] = {}
    for name in cloud.records.dtype.names or ():
        column = cloud.records[name].ravel()
        if name.lower() in ("rgb", "rgba") and cloud.rgb is not None:
            columns |= dict(zip(_SPLIT_COLOR[1], cloud.rgb.T, strict=True))
        elif not name.startswith("#"):  # PCD's padding
            columns[name] = column.astype(np.float64) if column.dtype.kind in "iu" and column.itemsize == 8 else column
    prefix = "detected_" if cloud.field("label") is not None or cloud.field("instance") is not None else ""
    return Cloud.of(columns | {f"{prefix}label": label.astype(np.int16), f"{prefix}instance": instance})
