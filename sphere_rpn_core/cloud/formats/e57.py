"""E57, as survey scanners write it: all of a file's scans, each moved by its pose."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pye57
from pye57 import libe57

from ...errors import InputError
from ...util.arrays import Array
from ..checks import checked_colors
from ..cloud import Cloud, point_columns
from .records import refuse_empty_promise

_LEAST_BYTES_A_POINT = 0.1
_COLORS = ("colorRed", "colorGreen", "colorBlue")
_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_INVALID = ("cartesianInvalidState", "sphericalInvalidState")
_GRAY = 128  # for a scan without color among scans with it


def read(path: Path) -> Cloud:
    with pye57.E57(os.fsencode(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        refuse_empty_promise(path, sum(header.point_count for header in headers), _LEAST_BYTES_A_POINT)
        scans = [_scan(file, header) for header in headers if header.point_count]
    if not scans:
        raise InputError(f"{path} holds no scan with points")
    filler = dict.fromkeys(("red", "green", "blue"), np.uint8(_GRAY)) | {"intensity": np.float32(0)}
    names = dict.fromkeys(name for scan in scans for name in scan)
    return Cloud.of(
        {
            name: np.concatenate(
                [scan[name] if name in scan else np.full(len(scan["x"]), filler[name]) for scan in scans]
            )
            for name in names
        }
    )


def _scan(file: Any, header: Any) -> dict[str, Array]:
    values = _fields(file, header, [*_CARTESIAN, *_SPHERICAL, *_COLORS, *_INVALID, "intensity"])
    if _CARTESIAN[0] in values:
        xyz = np.column_stack([values[name] for name in _CARTESIAN])
    else:
        xyz = pye57.utils.convert_spherical_to_cartesian(np.column_stack([values[name] for name in _SPHERICAL]))
    xyz[~xyz.any(1)] = np.nan  # no return, which the pose would move to where the scanner stood
    for name in values.keys() & _INVALID:
        xyz[values[name] != 0] = np.nan
    if header.has_pose():
        xyz = file.to_global(xyz, header.rotation, header.translation)
    rgb = (
        checked_colors(np.column_stack([values[name] for name in _COLORS]), len(xyz)) if _COLORS[0] in values else None
    )
    columns = point_columns(xyz, rgb)
    if "intensity" in values:
        columns["intensity"] = values["intensity"].astype(np.float32)
    return columns


def _fields(file: Any, header: Any, wanted: list[str]) -> dict[str, Array]:
    """As floats: pye57's own `read_scan` fails on colors of 16 bits, and turns those from 0 to 1 black."""
    count = header.point_count
    values = {name: np.empty(count, "d") for name in wanted if name in header.point_fields}
    buffers = libe57.VectorSourceDestBuffer()
    for name, column in values.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, column, count, True, True))
    reader = header.points.reader(buffers)
    reader.read()
    reader.close()
    return values
