"""Finds the files of a recording, and unpacks those that are archived or compressed."""

import re
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from lzma import LZMAError
from pathlib import Path

import zstandard

from ..errors import InputError
from .storage import SUFFIXES

_COMPRESSED = (".zstd", ".zst")


def storage_files(path: Path, workplace: Callable[[], Path]) -> Iterator[tuple[Path, str]]:
    """Each file that can be read, with the name by which the user knows it. Unpacked ones lie in `workplace()`."""
    if not path.exists():
        raise InputError(f"there is no bag at {path}")
    if path.is_dir():
        files = [(file, str(file)) for file in _files_in(path, path)]
    elif ".tar" in path.suffixes or path.suffix == ".tgz":
        folder = _extracted(path, _new_folder(workplace))
        files = [(file, f"{file.name} in {path}") for file in _files_in(folder, path)]
    elif _is_storage(path):
        files = [(path, str(path))]
    else:
        raise InputError(f"{path} is not a bag: give a .mcap, .db3 or .bag file, or a folder of them")
    for file, name in files:
        yield (_decompressed(file, _new_folder(workplace)) if file.suffix in _COMPRESSED else file), name


def _new_folder(workplace: Callable[[], Path]) -> Path:
    return Path(tempfile.mkdtemp(dir=workplace()))


def _is_storage(path: Path) -> bool:
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix in SUFFIXES


def _files_in(folder: Path, given: Path) -> list[Path]:
    """The folder's own, or else those of the folders in it, in the order of the numbers in their names."""
    for pattern in ("*", "**/*"):
        files = {
            file
            for file in folder.glob(pattern)
            if _is_storage(file) and file.is_file() and "/." not in f"/{file.relative_to(folder)}"
        }
        # A recorder that is stopped while it compresses a file leaves both, and the plain one is whole.
        files -= {file for file in files if file.with_suffix("") in files}
        if files:
            return sorted(files, key=_natural_order)
    raise InputError(f"{given} holds no .mcap, .db3 or .bag file")


def _natural_order(file: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(file))]


def _extracted(archive: Path, folder: Path) -> Path:
    try:
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="data")
    except (tarfile.TarError, EOFError, LZMAError) as error:
        raise InputError(f"{archive} is damaged or cut short, or is not a tar archive") from error
    return folder


def _decompressed(file: Path, folder: Path) -> Path:
    """As far as it goes."""
    plain = folder / file.stem
    with file.open("rb") as source, plain.open("wb") as target, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(source, target)
    return plain
