"""Cloud files, each format through its usual library. The libraries load only when their format is met."""

from itertools import takewhile
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..util.files import atomic_write
from .checks import refuse_too_many
from .cloud import Cloud

SUFFIXES = (".ply", ".pcd", ".las", ".laz")
_MAX_FIELDS = 10_000
_MAX_PACKING = 10_000  # bytes of points that a byte of a compressed file may stand for


def cloud_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.name[0] != ".")


def read_cloud(path: Path) -> Cloud:
    reader = {".ply": _read_ply, ".pcd": _read_pcd, ".las": _read_las, ".laz": _read_las}.get(path.suffix.lower())
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    if reader is None:
        raise InputError(f"{path} is not a cloud file; the formats are {', '.join(SUFFIXES)}")
    try:
        return reader(path)
    except (InputError, ImportError):
        raise
    except Exception as error:  # each library has error types of its own, and lets NumPy's through
        raise InputError(
            f"{path} is damaged, or is not a {path.suffix} file: {' '.join(str(error).split())}"
        ) from error


def write_ply(path: Path, cloud: Cloud) -> None:
    from plyfile import PlyData, PlyElement

    with atomic_write(path) as partial:
        PlyData([PlyElement.describe(cloud.records.ravel(), "vertex")]).write(str(partial))


def _read_ply(path: Path) -> Cloud:
    from plyfile import PlyData

    with path.open("rb") as file:
        for line in takewhile(lambda line: not line.startswith(b"end_header"), file):
            if line.startswith(b"element "):
                _refuse_empty_promise(path, int(line.split()[-1]))
    vertices = PlyData.read(str(path))["vertex"].data
    return Cloud(np.asarray(vertices)[None])


def _refuse_empty_promise(path: Path, points: int, points_in_a_byte: float = 1) -> None:
    """Checks a header's count before a library allocates for it."""
    refuse_too_many(points)
    if points > path.stat().st_size * points_in_a_byte:
        raise InputError(f"{path} is cut short: its header promises {points:,} points")


def _read_pcd(path: Path) -> Cloud:
    from pypcd4.pypcd4 import MetaData, PointCloud

    with path.open("rb") as file:
        lines: list[str] = []
        while not lines or not lines[-1].startswith("DATA"):
            if not (line := file.readline(4096)) or len(lines) > 100:
                raise InputError(f"{path} has no PCD header")
            lines.append(" ".join(line.decode("utf-8-sig", "replace").split()))
        header = MetaData.parse_header(lines)
        if sum(header.count) > _MAX_FIELDS:
            raise InputError(f"{path} has {sum(header.count):,} values a point, and the limit is {_MAX_FIELDS:,}")
        _refuse_empty_promise(path, header.points, 100 / sum(header.count))
        if header.data.value == "ascii" and header.points:  # pypcd4 takes only single blanks
            records = np.loadtxt(file, header.build_dtype(), ndmin=1)
        else:
            file.seek(0)
            records = PointCloud.from_fileobj(file).pc_data
    if len(records) != header.points:
        raise InputError(f"{path} is cut short: it has {len(records):,} of {header.points:,} points")
    return Cloud(
        records.reshape((header.height, header.width) if header.height * header.width == len(records) else (1, -1))
    )


def _read_las(path: Path) -> Cloud:
    import laspy

    with path.open("rb") as raw:  # laspy would go on reading as many records as a damaged header counts
        if int.from_bytes(raw.read(104)[100:], "little") * 54 > path.stat().st_size:
            raise InputError(f"{path} is damaged: its header counts more records than the file holds")
    with laspy.open(path, read_evlrs=False) as file:
        header = file.header
        packing = _MAX_PACKING if header.are_points_compressed else 1
        _refuse_empty_promise(path, header.point_count, packing / header.point_format.size)
        expected, las = header.point_count, laspy.LasData(header, file.read_points(-1))
    if len(las.points) != expected:
        raise InputError(f"{path} is cut short: it has {len(las.points):,} of {expected:,} points")
    names = [name.lower() if name in "XYZ" else name for name in las.point_format.dimension_names]
    return Cloud.of({name: np.asarray(las[name]) for name in names})
