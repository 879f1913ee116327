"""The class names of the shipped weights, and the colour that each class has everywhere."""

import colorsys
import difflib
import re
import zlib
from collections.abc import Sequence

from .errors import InputError

OBJECT_CLASSES = (
    "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture", "counter", "desk",
    "curtain", "refrigerator", "shower_curtain", "toilet", "sink", "bathtub", "other_furniture",
)  # fmt: skip
BACKGROUND_CLASSES = ("wall", "floor", "clutter")
CLASSES = OBJECT_CLASSES + BACKGROUND_CLASSES

_COLOURS = (
    0x1F77B4, 0xFFBB78, 0xF2C200, 0x8C564B, 0xFF6F61, 0xD62728, 0x9EDAE5, 0x9467BD, 0xE377C2, 0x17BECF, 0xF7A1C4,
    0xBCBD22, 0xFF7F0E, 0x00A087, 0x2CA02C, 0x5254A3, 0xCE6DBD, 0x637939, 0xB8C2CC, 0xA9BFA0, 0x7F7F7F,
)  # fmt: skip


def colour_of(label: str) -> tuple[int, int, int]:
    """Red, green and blue from 0 to 255. A user's own class gets a hue from its name."""
    if label in CLASSES:
        packed = _COLOURS[CLASSES.index(label)]
        return packed >> 16, packed >> 8 & 255, packed & 255
    red, green, blue = colorsys.hsv_to_rgb(zlib.crc32(label.encode()) % 360 / 360, 0.7, 230)
    return int(red), int(green), int(blue)


def known_class(typed: str, classes: Sequence[str]) -> str:
    """The class that a user means by `typed`, whatever its letter case and word separators."""
    by_spelling = {spelling(name): name for name in classes}
    if spelling(typed) in by_spelling:
        return by_spelling[spelling(typed)]
    nearest = difflib.get_close_matches(spelling(typed), by_spelling, n=1, cutoff=0)[0]
    raise InputError(f"unknown class {typed!r}; the nearest known one is {by_spelling[nearest]!r}")


def spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
