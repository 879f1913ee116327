"""Cloud files. Each format has a module, which loads only when its format is met."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ...errors import InputError
from ..cloud import Cloud
from .ply import write_ply
from .surfaces import Mesh, with_sampled_faces

__all__ = ["SUFFIXES", "cloud_files", "read_cloud", "write_ply"]

_MODULES = {
    ".ply": "ply",
    ".pcd": "pcd",
    ".las": "las",
    ".laz": "las",
    ".e57": "e57",
    ".obj": "models",
    ".glb": "models",
    ".gltf": "models",
    ".xyz": "text",
    ".pts": "text",
}
SUFFIXES = tuple(_MODULES)
FIELD_SUFFIXES = (".ply", ".pcd", ".las", ".laz")  # the formats whose points have named fields, such as labels
_NAMED_ONLY = dict.fromkeys((".txt", ".csv", ".asc"), "text")  # in a folder, such files are seldom clouds


def cloud_files(folder: Path, suffixes: tuple[str, ...] = FIELD_SUFFIXES) -> list[Path]:
    files = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)
    return sorted(path for path in files if not path.is_dir())


def read_cloud(path: Path, unit: float | None = None, sample_faces: bool = True) -> Cloud:
    """`unit` is the length of the coordinates' unit in metres, and overrides what the file declares.

    A mesh gives its vertices and then, with `sample_faces`, points on those faces that are too large to do without.
    """
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    suffix = path.suffix.lower()
    module = (_MODULES | _NAMED_ONLY).get(suffix)
    if module is None:
        raise InputError(f"{path} is not a cloud file; the formats are {', '.join(SUFFIXES)}")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")
    try:
        content: Cloud | Mesh = import_module(f".{module}", __name__).read(path)
    except (InputError, ImportError, PermissionError, MemoryError):
        raise
    except Exception as error:  # each library has error types of its own, whose texts mean nothing to a user
        raise InputError(f"{path} is damaged or cut short, or is not in the {suffix[1:].upper()} format") from error
    cloud = content if isinstance(content, Cloud) else content.vertices
    if unit is not None:
        cloud = replace(cloud, unit=(unit, unit, unit))
    if isinstance(content, Mesh) and sample_faces:
        return with_sampled_faces(content._replace(vertices=cloud))
    return cloud
