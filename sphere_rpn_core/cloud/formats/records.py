"""What the readers share: checking a header's counts, and reading rows of numbers."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ..checks import refuse_too_many

COMMENT = "# "  # with its blank, so that a spreadsheet's #N/A is refused and does not hide its point
MAX_HEADER_BYTES = 1 << 20
_SHOWN_CHARACTERS = 60  # of a bad line

NumberedLines = Iterator[tuple[int, str]]


def refuse_empty_promise(path: Path, points: int, bytes_a_point: float) -> None:
    """Checks a header's count before anything is allocated for it."""
    refuse_too_many(points)
    if not 0 <= points * bytes_a_point <= path.stat().st_size:
        raise InputError(f"{path} is cut short: its header promises {points:,} points")


def refuse_missing(path: Path, present: int, promised: int, what: str = "points") -> None:
    if present < promised:
        raise InputError(f"{path} is cut short: it has {present:,} of {promised:,} {what}")


def binary_records(file: BinaryIO, layout: np.dtype[Any], count: int) -> Array:
    """The next `count` records, or as many as there are, mapped into memory."""
    start = file.tell()
    count = min(count, (file.seek(0, 2) - start) // layout.itemsize)
    records = np.asarray(np.memmap(file, layout, "c", start, count)) if count else np.empty(0, layout)
    file.seek(start + records.nbytes)
    return records


def text_lines(path: Path, skip: int = 0) -> NumberedLines:
    """The lines after the first `skip` that are not blank, with their numbers."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if number > skip and not line.isspace():
                yield number, line


def text_records(
    path: Path, lines: Iterable[tuple[int, str]], layout: np.dtype[Any], separator: str | None = None
) -> Array:
    """One record from each line. Without a `separator`, blanks part the values."""
    last = (0, "")

    def texts() -> Iterator[str]:
        nonlocal last
        for last in lines:
            yield last[1].partition(COMMENT)[0]

    # Some programs write whole numbers as 255.0, so every number is parsed as a float first.
    kinds = {name: layout[name] for name in layout.names or ()}
    parsed = [(name, kind if kind.kind == "U" else "f8", kind.shape) for name, kind in kinds.items()]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # that there are no rows
            table = np.loadtxt(texts(), parsed, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError as error:
        number, text = last
        values = sum(int(np.prod(kind.shape)) for kind in kinds.values())
        raise InputError(
            f"{path} is damaged or cut short: line {number} should hold {values} numbers, "
            f"and is {text.strip()[:_SHOWN_CHARACTERS]!r}"
        ) from error
    if table.dtype == layout:
        return table
    records = np.empty(len(table), layout)
    for name, kind in kinds.items():
        is_whole = kind.base.kind in "iu"  # by way of int64, a packed color wraps round as it does in C
        records[name] = np.nan_to_num(table[name]).astype(np.int64) if is_whole else table[name]
    return records
