"""XYZ, PTS and their kin: a point on each line."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ..cloud import COLOR_NAMES, Cloud
from .records import NumberedLines, refuse_missing, text_lines, text_records

_NUMBER = r"[-+]?(?:\d*[.,]?\d+\.?(?:e[-+]?\d+)?|nan|inf)"
_POINT = re.compile(rf"""\s*"?{_NUMBER}"?(?:[\s,;|]+"?{_NUMBER}"?){{2}}""", re.IGNORECASE)
_MAX_TITLE_LINES = 100
_MAX_LINE = 100_000  # characters
_NORMAL_TOLERANCE = 0.02  # of a unit vector's squared length


def read(path: Path) -> Cloud:
    lines = text_lines(path)
    titles, first = _up_to_first_point(path, lines)
    separator, has_decimal_comma = _dialect(path, *first)
    table = str.maketrans({separator: " ", '"': None} | ({",": "."} if has_decimal_comma else {}))
    width = len(first[1].translate(table).split())
    counts = [int(title) for title in titles[-1:] if title.strip().isdecimal()]

    def rows() -> Iterator[tuple[int, str]]:
        for number, line in chain([first], lines):
            text = line.translate(table).strip()
            if counts and text.isdecimal():  # in PTS, each scan starts with the number of its points
                counts.append(int(text))
            elif text and not text.startswith("//"):
                yield number, text

    values = text_records(path, rows(), np.dtype([("values", "f8", (width,))]))["values"]
    refuse_missing(path, len(values), sum(counts))
    names = _given_names(titles, separator, width) or _inferred_names(path, values)
    columns = dict(zip(names, values.T, strict=True))
    for name in columns.keys() & COLOR_NAMES:
        if _is_whole(columns[name], 255):
            columns[name] = columns[name].astype(np.uint8)
    return Cloud.of(columns)


def _up_to_first_point(path: Path, lines: NumberedLines) -> tuple[list[str], tuple[int, str]]:
    titles: list[str] = []
    for number, line in lines:
        if len(titles) > _MAX_TITLE_LINES or len(line) > _MAX_LINE:
            break
        if _POINT.match(line):
            return titles, (number, line)
        if line.strip(",;| \t\n"):
            titles.append(line)
    raise InputError(f"{path} does not start with lines of x, y and z in UTF-8 or ASCII text")


def _dialect(path: Path, number: int, line: str) -> tuple[str, bool]:
    """What separates the numbers, and whether a comma is their decimal mark."""
    for separator in ";|":
        if separator in line:
            return separator, True
    if len(line.split()) >= 3 and not re.search(r",\s|\s,", line):
        return " ", True
    if re.search(r'"[^",]*\d,\d[^",]*"', line):
        raise InputError(f"{path} has commas both between and within the numbers of line {number}; use decimal points")
    return ",", False


def _given_names(titles: list[str], separator: str, width: int) -> list[str] | None:
    """From a line above the points that names each column, as `//X Y Z R G B` or `x [m], y [m], z [m]`."""
    for title in reversed(titles):
        text = re.sub(r"\s*[\[(]m[\])]", "", title).lstrip("/#% \t").strip().lower()
        words = text.replace('"', "").split() if separator == " " else next(csv.reader([text], delimiter=separator), [])
        names = [word.strip() for word in words if word.strip()]
        if len(set(names)) == len(names) == width and {"x", "y", "z"} <= set(names):
            return names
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
