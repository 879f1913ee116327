"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import re
import shutil
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..errors import InputError

# Unfinished work is hidden, and named after its process, so that a later run can tell when nobody will finish it.
_UNFINISHED = f".partial.{socket.gethostname()}."


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_leftovers_once(path.parent)
    partial = path.with_name(f"{_UNFINISHED}{os.getpid()}.{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def working_folder(parent: Path | None = None) -> tempfile.TemporaryDirectory[str]:
    """A folder for unfinished work, in `parent` or among the temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    remove_leftovers(parent)
    return tempfile.TemporaryDirectory(prefix=f"{_UNFINISHED}{os.getpid()}.", dir=parent)


def remove_leftovers(folder: Path) -> None:
    """Removes the unfinished work of processes that were killed."""
    for path in folder.glob(f"{_UNFINISHED}*"):
        process = re.match(r"\d+", path.name.removeprefix(_UNFINISHED))
        if process is None or Path("/proc", process[0]).exists():
            continue
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


_remove_leftovers_once = cache(remove_leftovers)  # since a folder may get many thousands of files


def refuse_to_overwrite(path: Path, allowed: bool = False) -> None:
    remove_leftovers(path)
    if not allowed and path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists already; name another place, or pass --overwrite")
