"""PLY: clouds, meshes and Gaussian splats. NumPy reads the data, once the header has given its layout."""

import re
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ...util.files import atomic_write
from ..cloud import COLOR_NAMES, Cloud
from .records import (
    MAX_HEADER_BYTES,
    NumberedLines,
    binary_records,
    refuse_empty_promise,
    refuse_missing,
    text_lines,
    text_records,
)
from .surfaces import Mesh, triangles

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CORNERS = ("vertex_indices", "vertex_index")


class _Property(NamedTuple):
    name: str
    kind: np.dtype[Any]
    length_kind: np.dtype[Any] | None  # of a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    @property
    def has_lists(self) -> bool:
        return any(each.length_kind is not None for each in self.properties)

    def layout(self, lengths: dict[str, int]) -> np.dtype[Any]:
        """Of a row whose lists have these lengths."""
        fields: list[tuple[Any, ...]] = []
        for name, kind, length_kind in self.properties:
            if length_kind is None:
                fields.append((name, kind))
            else:
                fields += [(f"length of {name}", length_kind), (name, kind, (lengths[name],))]
        return np.dtype(fields)


class _Header(NamedTuple):
    elements: list[_Element]
    is_text: bool
    text: bytes


def read(path: Path) -> Cloud | Mesh:
    with path.open("rb") as file:
        header = _read_header(path, file)
        lines = text_lines(path, skip=len(header.text.splitlines()))
        tables: dict[str, list[Array]] = {}
        for element in header.elements:
            if "vertex" in tables and "face" in tables:
                break
            refuse_empty_promise(path, element.count, len(element.properties))
            runs = _text_runs(path, lines, element) if header.is_text else _binary_runs(file, element)
            refuse_missing(path, sum(map(len, runs)), element.count, "points" if element.name == "vertex" else "faces")
            tables[element.name] = runs
    vertex = next((element for element in header.elements if element.name == "vertex"), None)
    if vertex is None:
        raise InputError(f"{path} has no vertices")
    records = _scalars(vertex, tables["vertex"])
    faces = [run for run in tables.get("face", []) if len(run)]
    return _mesh(Cloud(records[None]), faces) if faces else Cloud(records[None])


def _read_header(path: Path, file: BinaryIO) -> _Header:
    start = file.read(MAX_HEADER_BYTES)
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\r|\n|$)", start)
    if end is None or not start[: end.start()].decode("utf-8-sig", "replace").lstrip().lower().startswith("ply"):
        raise InputError(f"{path} has no PLY header")
    text = start[: end.end()]
    if text.count(b"\n") == 1 and text.endswith(b"\r\n"):
        text = text[:-1]  # lines end in CR alone, and the data happens to start with the byte of LF
    file.seek(len(text))
    elements: list[_Element] = []
    encoding = ""
    for line in text.splitlines():
        match line.decode(errors="replace").split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, count]:
                elements.append(_Element(name.lower(), int(count)))
            case ["property", "list", length, kind, name]:
                elements[-1].properties.append(_Property(name, _dtype(kind, encoding), _dtype(length, encoding)))
            case ["property", kind, *words]:
                elements[-1].properties.append(_Property("_".join(words), _dtype(kind, encoding), None))
    return _Header([element for element in elements if element.properties], encoding == "ascii", text)


def _dtype(name: str, encoding: str) -> np.dtype[Any]:
    """The format's other names for its types, such as float32, are also NumPy's."""
    return np.dtype(_TYPES.get(name, name)).newbyteorder(_BYTE_ORDERS[encoding])  # type: ignore[arg-type]


def _binary_runs(file: BinaryIO, element: _Element) -> list[Array]:
    """The element's rows, in runs whose lists are equally long. Nearly every file has a single run."""
    if not element.has_lists:
        return [binary_records(file, element.layout({}), element.count)]
    offset = file.tell()
    data = np.asarray(np.memmap(file, np.uint8, "r"))
    runs: list[Array] = []
    left = element.count
    while left:
        lengths = _binary_lengths(data, offset, element)
        layout = element.layout(lengths)
        # Looking only a little further than the last run went keeps a mix of triangles and quads linear in time.
        count = min(left, 2 * len(runs[-1]) if runs else left, (len(data) - offset) // layout.itemsize)
        if count == 0:
            break
        rows = np.frombuffer(data, layout, count, offset)
        fits = np.all([rows[f"length of {name}"] == length for name, length in lengths.items()], axis=0)
        runs.append(rows if fits.all() else rows[: fits.argmin()])
        offset += runs[-1].nbytes
        left -= len(runs[-1])
    file.seek(offset)
    return runs


def _binary_lengths(data: Array, offset: int, element: _Element) -> dict[str, int]:
    lengths = {}
    for name, kind, length_kind in element.properties:
        if length_kind is None:
            offset += kind.itemsize
        else:
            lengths[name] = int(np.frombuffer(data, length_kind, 1, offset)[0])
            offset += length_kind.itemsize + lengths[name] * kind.itemsize
    return lengths


def _text_runs(path: Path, lines: NumberedLines, element: _Element) -> list[Array]:
    rows = islice(lines, element.count)
    if not element.has_lists:
        return [text_records(path, rows, element.layout({}))]
    return [
        text_records(path, run, element.layout(dict(lengths)))
        for lengths, run in groupby(rows, lambda row: _text_lengths(row[1].split(), element))
    ]


def _text_lengths(words: list[str], element: _Element) -> tuple[tuple[str, int], ...]:
    lengths = []
    at = 0
    for name, _, length_kind in element.properties:
        if length_kind is not None:
            lengths.append((name, int(words[at])))
            at += int(words[at])
        at += 1
    return tuple(lengths)


def _scalars(element: _Element, runs: list[Array]) -> Array:
    """The element's rows without their lists."""
    if not element.has_lists:
        return runs[0]
    layout = np.dtype([(name, kind) for name, kind, length_kind in element.properties if length_kind is None])
    return np.concatenate([np.empty(0, layout), *(run[list(layout.names or ())].astype(layout) for run in runs)])


def _mesh(vertices: Cloud, runs: list[Array]) -> Cloud | Mesh:
    names = runs[0].dtype.names or ()
    corners = next((name for name in _CORNERS if name in names), None)
    if corners is None:
        return vertices
    if vertices.rgb is None and set(COLOR_NAMES) <= set(names):  # the faces are colored, and the vertices are not
        columns = vertices.columns()
        for name in COLOR_NAMES:
            columns[name] = np.zeros(len(vertices), runs[0].dtype[name])
            for run in runs:
                columns[name][run[corners]] = run[name][:, None]
        vertices = Cloud.of(columns)
    return Mesh(vertices, np.concatenate([triangles(run[corners]) for run in runs]))


def write_ply(path: Path, cloud: Cloud) -> None:
    """A field of several values becomes as many fields, and a type that PLY lacks becomes double."""
    columns: dict[str, Array] = {}
    for name, column in cloud.columns().items():
        kind = "<" + column.dtype.str[1:] if column.dtype.str[1:] in _TYPE_NAMES else "<f8"
        for index in np.ndindex(column.shape[1:]):
            word = "_".join([re.sub(r"[^!-~]", "_", name), *map(str, index)])
            while word in columns:
                word += "_"
            columns[word] = column[(slice(None), *index)].astype(kind, copy=False)
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    lines += [f"property {_TYPE_NAMES[column.dtype.str[1:]]} {name}" for name, column in columns.items()]
    with atomic_write(path) as partial, partial.open("wb") as file:
        file.write("\n".join([*lines, "end_header", ""]).encode())
        file.write(Cloud.of(columns).records.data)
