"""XYZ, PTS and their kin: a point on each line."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ..cloud import COLOR_NAMES, Cloud
from .records import COMMENT, NumberedLines, refuse_missing, text_lines, text_records

_NUMBER = re.compile(r"[-+]?(\d*\.?\d+\.?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_MAX_TITLE_LINES = 100
_MAX_LINE = 100_000  # characters
_NORMAL_TOLERANCE = 0.02  # of a unit vector's squared length
_ALWAYS_NUMBERS = (*"xyzrgb", *COLOR_NAMES)


class _Dialect(NamedTuple):
    separator: str | None  # None for blanks
    has_decimal_comma: bool

    def cleaned(self, line: str) -> str:
        text = line.strip().rstrip(self.separator)
        return text.replace(",", ".") if self.has_decimal_comma else text

    def cells(self, line: str) -> list[str]:
        text = self.cleaned(line)
        cells = text.split() if self.separator is None else next(csv.reader([text], delimiter=self.separator), [])
        return [cell.strip().strip('"') for cell in cells]


def read(path: Path) -> Cloud:
    lines = text_lines(path)
    titles, first = _up_to_first_point(path, lines)
    dialect = _dialect(first[1])
    cells = dialect.cells(first[1])
    names = _given_names(path, titles, dialect, len(cells))
    counts = [int(title) for title in titles[-1:] if title.strip().isdecimal()]

    def rows() -> Iterator[tuple[int, str]]:
        for number, line in chain([first], lines):
            text = dialect.cleaned(line)
            if counts and text.isdecimal():  # in PTS, each scan starts with the number of its points
                counts.append(int(text))
            elif text:
                yield number, text

    # A named column may hold words, such as a surveyor's codes. Those are passed over.
    keys = names or [str(index) for index in range(len(cells))]
    numeric = [
        key
        for key, cell in zip(keys, cells, strict=True)
        if not names or key in _ALWAYS_NUMBERS or _NUMBER.fullmatch(cell)
    ]
    layout = np.dtype([(key, "f8" if key in numeric else "U1") for key in keys])
    records = text_records(path, rows(), layout, dialect.separator)
    refuse_missing(path, len(records), sum(counts))
    if names:
        columns = {name: records[name] for name in numeric}
    else:
        values = records.view("f8").reshape(len(records), len(keys))
        columns = dict(zip(_inferred_names(path, values), values.T, strict=True))
    for name in columns.keys() & {*"rgb", *COLOR_NAMES}:
        if _is_whole(columns[name], 255):
            columns[name] = columns[name].astype(np.uint8)
    return Cloud.of(columns)


def _up_to_first_point(path: Path, lines: NumberedLines) -> tuple[list[str], tuple[int, str]]:
    """A line that is mostly numbers is a point, so that a damaged first one is refused, and not taken for a title."""
    titles: list[str] = []
    for number, line in lines:
        if len(titles) > _MAX_TITLE_LINES or len(line) > _MAX_LINE:
            break
        cells = _dialect(line).cells(line)
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        is_comment = line.lstrip().startswith((COMMENT, "//", "%"))
        if not is_comment and len(cells) >= 3 and numbers >= min(3, len(cells) - 1) and 2 * numbers >= len(cells):
            return titles, (number, line)
        if any(cells):
            titles.append(line)
    raise InputError(f"{path} does not start with lines of x, y and z in UTF-8 or ASCII text")


def _dialect(line: str) -> _Dialect:
    for separator in ";|":
        if separator in line:
            return _Dialect(separator, has_decimal_comma=True)
    if line.count(",") >= 2 and (re.search(r",\s|\s,", line) or any(word.count(",") > 1 for word in line.split())):
        return _Dialect(",", has_decimal_comma=False)
    return _Dialect(None, has_decimal_comma=True)


def _given_names(path: Path, titles: list[str], dialect: _Dialect, width: int) -> list[str] | None:
    """From a line above the points that names the columns, as `//X Y Z R G B` or `x [m], y [m], z [m]`."""
    for title in reversed(titles):
        names = dialect.cells(re.sub(r"\s*[\[(]m[\])]", "", title).lstrip("/#% \t").lower())
        if not {"x", "y", "z"} <= set(names):
            continue
        if len(names) == width:
            return [name if name and name not in names[:at] else f"column_{at + 1}" for at, name in enumerate(names)]
        if names[:3] != ["x", "y", "z"]:
            raise InputError(f"{path} names {len(names)} columns, and its first point has {width}")
    return None


def _inferred_names(path: Path, values: Array) -> list[str]:
    """x, y and z come first. Color is three columns in a row that can be nothing else."""
    width = values.shape[1]
    names = ["x", "y", "z", *(f"column_{number}" for number in range(4, width + 1))]
    if path.suffix.lower() == ".pts" and width in (4, 7, 10):
        names[3] = "intensity"
        starts = [4] if width > 4 else []
    else:
        starts = _color_candidates(values)
    if len(starts) > 1:
        raise InputError(
            f"{path} may have its color from column {starts[0] + 1} on, or from column {starts[1] + 1}; "
            "name the columns in a first line, such as: x y z intensity r g b"
        )
    for start in starts:
        names[start : start + 3] = COLOR_NAMES
    return names


def _color_candidates(values: Array) -> list[int]:
    """The first columns of triples of whole numbers, or else of numbers from 0 to 1 that are not normals."""
    width = values.shape[1]
    is_free = np.ptp(values, axis=0) > 0  # a constant is an alpha or a filler
    for start in range(3, width - 2):
        lengths = np.square(values[:, start : start + 3]).sum(1)
        is_unit = np.abs(lengths - 1) < _NORMAL_TOLERANCE
        if is_unit.any() and (is_unit | ~(lengths > 0)).all():
            is_free[start : start + 3] = False
    is_fraction = ((values >= 0) & (values <= 1)).all(0)
    is_byte = np.array([_is_whole(column, 255) for column in values.T])
    is_word = np.array([_is_whole(column, 65535) for column in values.T])
    for fits in (is_byte, is_word, is_fraction):
        if starts := [start for start in range(3, width - 2) if (fits & is_free)[start : start + 3].all()]:
            return starts
    return []


def _is_whole(column: Array, top: int) -> bool:
    return bool(((column >= 0) & (column <= top) & (column == np.floor(column))).all())
