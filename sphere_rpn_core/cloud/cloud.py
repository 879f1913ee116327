"""A cloud as a table of named fields, whether it came from a message, a file or a depth image."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .checks import checked_colors

METERS = (1.0, 1.0, 1.0)
COLOR_NAMES = ("red", "green", "blue")
_PACKED_COLOR = ("rgb", "rgba")
_SPLIT_COLOR = (
    COLOR_NAMES,
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("rf", "gf", "bf"),  # CloudCompare's floats
)
_SPLAT_COLOR = ("f_dc_0", "f_dc_1", "f_dc_2")  # a Gaussian splat's zeroth spherical harmonic
_ZEROTH_HARMONIC = 0.5 / np.sqrt(np.pi)


@dataclass(frozen=True)
class Cloud:
    records: Array  # (height, width) structured; the height is 1 unless the cloud is organized
    unit: tuple[float, float, float] = METERS  # the length of a unit of the fields x, y and z, in metres
    samples: int = 0  # how many of the last points are not the file's own, but lie on the faces of its mesh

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

    def name_of(self, name: str) -> str | None:
        """A field's own name. Letter case is ignored, and so is the prefix that CloudCompare puts on extra fields."""
        for own in self.records.dtype.names or ():
            if own.lower().removeprefix("scalar_") == name and self.records.dtype[own].shape == ():
                return own
        return None

    def field(self, name: str) -> Array | None:
        """(height, width)"""
        own = self.name_of(name)
        return None if own is None else self.records[own]

    def columns(self) -> dict[str, Array]:
        """Every field, with one row for each point."""
        layout = self.records.dtype
        return {name: self.records[name].reshape(len(self), *layout[name].shape) for name in layout.names or ()}

    def with_split_color(self) -> dict[str, Array]:
        """The `columns`, with the color as red, green and blue of 8 bits."""
        if self.rgb is None:
            return self.columns()
        replaced = [self.name_of(name) for name in (*_PACKED_COLOR, *COLOR_NAMES)]
        columns = {name: column for name, column in self.columns().items() if name not in replaced}
        return columns | dict(zip(COLOR_NAMES, self.rgb.T, strict=True))

    @cached_property
    def xyz(self) -> Array:
        """(N, 3) metres; float32, or float64 if the fields are wider."""
        xyz = self._stacked("xyz", np.float32)
        return xyz if self.unit == METERS else xyz * np.array(self.unit, xyz.dtype)

    @cached_property
    def rgb(self) -> Array | None:
        """(N, 3) uint8, from the first kind of field that holds more than one color."""
        candidates = (checked_colors(colors, len(self)) for colors in self._color_fields())
        return next((colors for colors in candidates if colors is not None), None)

    def _color_fields(self) -> Iterator[Array]:
        for name in _PACKED_COLOR:
            if (packed := self.field(name)) is not None and packed.itemsize == 4:
                # Only the bits count: as a float, a color can be a NaN.
                bits = np.ascontiguousarray(packed.view(packed.dtype.byteorder + "u4"), "<u4")
                channels = bits.view(np.uint8).reshape(-1, 4)
                yield np.stack([channels[:, 2], channels[:, 1], channels[:, 0]], 1)
        for names in _SPLIT_COLOR:
            if all(map(self.name_of, names)):
                yield self._stacked(names, np.uint8)
        if all(map(self.name_of, _SPLAT_COLOR)):
            yield (0.5 + _ZEROTH_HARMONIC * self._stacked(_SPLAT_COLOR, np.float32)).clip(0, 1)

    def _stacked(self, names: str | tuple[str, ...], at_least: type) -> Array:
        columns = [column for name in names if (column := self.field(name)) is not None]
        return np.asarray(np.stack(columns, -1, dtype=np.result_type(at_least, *columns)).reshape(-1, 3))


def point_columns(xyz: Array, rgb: Array | None) -> dict[str, Array]:
    """Coordinates and colors under the names that PLY readers expect."""
    colors = {} if rgb is None else dict(zip(COLOR_NAMES, rgb.T, strict=True))
    return dict(zip("xyz", xyz.T, strict=True)) | colors


def with_labels(cloud: Cloud, label: Array, instance: Array) -> Cloud:
    """The file's own points in their order, with their fields and two new ones. A packed color is split."""
    is_packed = any(map(cloud.name_of, _PACKED_COLOR))
    columns = cloud.with_split_color() if is_packed else cloud.columns()
    prefix = "detected_" if cloud.name_of("label") or cloud.name_of("instance") else ""
    columns |= {f"{prefix}label": label.astype(np.int16), f"{prefix}instance": instance}
    return Cloud.of({name: column[: len(cloud) - cloud.samples] for name, column in columns.items()})
