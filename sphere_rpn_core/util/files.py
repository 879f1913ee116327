"""Writing files so that a kill or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_to_overwrite(path: Path, allowed: bool = False) -> None:
    if not allowed and path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists already; name another place, or pass --overwrite")
