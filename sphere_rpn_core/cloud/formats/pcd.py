"""PCL's PCD, in every version and encoding."""

import struct
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import lzf
import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ..cloud import Cloud
from .records import MAX_HEADER_BYTES, binary_records, refuse_empty_promise, refuse_missing, text_lines, text_records

_MAX_VALUES = 10_000  # of one point, padding aside
_MAX_PACKING = 100  # LZF packs no better
_PADDING = "_"
_KINDS = {"F": "<f", "U": "<u", "I": "<i"}


def read(path: Path) -> Cloud:
    with path.open("rb") as file:
        header, header_lines = _read_header(path, file)
        layout, names = _layout(path, header)
        (height,) = map(int, header.get("HEIGHT", ["1"]))
        (width,) = map(int, header.get("WIDTH") or header["POINTS"])
        points = int(header["POINTS"][0]) if "POINTS" in header else height * width
        encoding = header["DATA"][0].lower()
        refuse_empty_promise(path, points, sum(layout[name].itemsize for name in names) / _MAX_PACKING)
        if encoding == "ascii":
            records = text_records(path, islice(text_lines(path, header_lines), points), layout)
        elif encoding == "binary" or points == 0:
            records = binary_records(file, layout, points)
        else:
            records = _decompressed(path, file, layout, names, points)
    refuse_missing(path, len(records), points)
    return Cloud(records[names].reshape((height, width) if height * width == points > 0 else (1, points)))


def _read_header(path: Path, file: BinaryIO) -> tuple[dict[str, list[str]], int]:
    """The words after each keyword, and the number of lines."""
    header = {}
    size = 0
    for number, line in enumerate(file.read(MAX_HEADER_BYTES).splitlines(keepends=True), 1):
        size += len(line)
        keyword, *words = line.decode("utf-8-sig", "replace").split() or ["#"]
        header[keyword.upper()] = words
        if "DATA" in header:
            file.seek(size)
            return header, number
    raise InputError(f"{path} has no PCD header")


def _layout(path: Path, header: dict[str, list[str]]) -> tuple[np.dtype[Any], list[str]]:
    """A point's layout, and the names of those of its fields that are not padding."""
    given = header.get("FIELDS") or header["COLUMNS"]
    sizes = header.get("SIZE", ["4"] * len(given))
    kinds = header.get("TYPE", ["F"] * len(given))
    counts = [int(count) for count in header.get("COUNT", ["1"] * len(given))]
    if not len(given) == len(sizes) == len(kinds) == len(counts):
        raise InputError(f"{path} is damaged: FIELDS, SIZE, TYPE and COUNT are not equally long")
    values = sum(count for name, count in zip(given, counts, strict=True) if name != _PADDING)
    if values > _MAX_VALUES:
        raise InputError(f"{path} has {values:,} values a point, and the limit is {_MAX_VALUES:,}")
    fields = []
    names: list[str] = []
    for index, (name, size, kind, count) in enumerate(zip(given, sizes, kinds, counts, strict=True)):
        is_kept = name != _PADDING and name not in names and count > 0
        if is_kept:
            names.append(name)
        shape = () if count == 1 else (count,)
        fields.append((name if is_kept else f"padding {index}", _KINDS[kind.upper()] + size, shape))
    return np.dtype(fields), names


def _decompressed(path: Path, file: BinaryIO, layout: np.dtype[Any], names: list[str], points: int) -> Array:
    """The data holds one field after another. PCL leaves the padding out of it, and other programs do not."""
    packed_size, size = struct.unpack("<II", file.read(8))
    refuse_empty_promise(path, points, max(packed_size, size / _MAX_PACKING) / points)
    data = lzf.decompress(file.read(packed_size), size)
    if size != points * layout.itemsize:
        layout = np.dtype([(name, layout[name]) for name in names])
    refuse_missing(path, len(data) // layout.itemsize, points)
    records = np.empty(points, layout)
    for name, (kind, offset, *_) in (layout.fields or {}).items():
        records[name] = np.frombuffer(data, kind, points, offset * points)
    return records
