"""Tables for the terminal."""

from collections.abc import Sequence

from ..util.text import printable

Rows = list[list[str]]


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Columns of numbers are set flush right. Control characters in names do not reach the terminal."""
    rows = [list(map(printable, row)) for row in rows]
    columns = []
    for column in zip(*rows, strict=True):
        justify = str.ljust if any(cell[:1].isalpha() for cell in column[1:]) else str.rjust
        width = max(map(len, column))
        columns.append([justify(cell, width) for cell in column])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
