"""LAS and LAZ, with the units that their coordinate systems declare."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import laspy
import numpy as np

from ...errors import InputError
from ..cloud import METERS, Cloud
from .records import refuse_empty_promise, refuse_missing

if TYPE_CHECKING:
    from pyproj import CRS

_MAX_PACKING = 10_000  # bytes of points that a byte of LAZ may stand for
# Where the header counts its variable-length records and the extended ones, and the least size of each.
_RECORD_COUNT = slice(100, 104)
_EXTENDED_RECORD_COUNT = slice(243, 247)
_RECORD_BYTES = 54
_MINOR_VERSION = 25
# GeoTIFF keys.
_HORIZONTAL_UNIT = 3076
_VERTICAL_SYSTEM = 4096
_VERTICAL_UNIT = 4099
_DEGREE = 111_195.0  # metres along a meridian


def read(path: Path) -> Cloud:
    _refuse_too_many_records(path)
    with laspy.open(path) as file:
        header = file.header
        promised = header.point_count
        packing = _MAX_PACKING if header.are_points_compressed else 1
        refuse_empty_promise(path, promised, header.point_format.size / packing)
        las = laspy.LasData(header, file.read_points(-1))
    refuse_missing(path, len(las.points), promised)
    names = [name.lower() if name in ("X", "Y", "Z") else name for name in las.point_format.dimension_names]
    return Cloud(Cloud.of({name: np.asarray(las[name]) for name in names}).records, _declared_unit(header))


def _refuse_too_many_records(path: Path) -> None:
    """laspy would go on reading as many as a damaged header counts."""
    with path.open("rb") as file:
        start = file.read(_EXTENDED_RECORD_COUNT.stop)
    records = int.from_bytes(start[_RECORD_COUNT], "little")
    if start[_MINOR_VERSION] >= 4:
        records += int.from_bytes(start[_EXTENDED_RECORD_COUNT], "little")
    if start.startswith(b"LASF") and records * _RECORD_BYTES > path.stat().st_size:
        raise InputError(f"{path} is damaged: its header counts more records than the file holds")


def _declared_unit(header: Any) -> tuple[float, float, float]:
    """Metres for each axis. A unit that is named outright overrides that of a numbered coordinate system."""
    records = [record for record in (*header.vlrs, *(header.evlrs or ())) if record.user_id == "LASF_Projection"]
    if not records:
        return METERS

    from pyproj import CRS, get_units_map
    from pyproj.exceptions import CRSError

    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    lengths = {int(unit.code): unit.conv_factor for unit in get_units_map("EPSG", "linear").values()}
    system = None
    vertical_system = None
    with suppress(CRSError):  # as if the file declared nothing
        system = header.parse_crs()
    with suppress(CRSError):
        vertical_system = CRS.from_epsg(keys.get(_VERTICAL_SYSTEM, 0))

    horizontal = lengths.get(keys.get(_HORIZONTAL_UNIT, 0))
    vertical = lengths.get(keys.get(_VERTICAL_UNIT, 0)) or _height_unit(system) or _height_unit(vertical_system)
    if system is not None and horizontal is None:
        if not system.is_geographic:
            horizontal = system.axis_info[0].unit_conversion_factor
        elif _is_in_degrees(header):
            latitude = np.radians((header.mins[1] + header.maxs[1]) / 2)
            return _DEGREE * float(np.cos(latitude)), _DEGREE, vertical or 1.0
    horizontal = horizontal or vertical or 1.0
    return horizontal, horizontal, vertical or horizontal


def _height_unit(system: "CRS | None") -> float | None:
    axes = [] if system is None else system.axis_info
    return next((axis.unit_conversion_factor for axis in axes if axis.direction == "up"), None)


def _is_in_degrees(header: Any) -> bool:
    """Some programs declare latitude and longitude for any coordinates. No building spans a tenth of a degree."""
    return bool((header.maxs - header.mins)[:2].max() < 0.1 and abs(header.maxs[1]) <= 90)
