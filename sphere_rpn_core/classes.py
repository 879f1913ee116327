"""The classes of the shipped weights: their names, what each is like, and the colour that each has everywhere."""

import colorsys
import difflib
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .util.arrays import Array


@dataclass(frozen=True)
class Traits:
    """What a class is like. Code asks these, and never tests a class's name."""

    moves: bool = False  # by itself, so it is tracked and never mapped
    hangs_on_wall: bool = False  # and so takes no floor space
    passable: bool = False  # its place can be driven through, so it is never kept out
    stands_on_floor: bool = False  # its box reaches down to the floor
    has_front: bool = False  # it is approached from one side
    same_upside_down: bool = False  # so it says nothing about which way is up
    max_width: float | None = None  # metres; a wider patch of this class is several objects that touch


_FURNITURE = Traits(stands_on_floor=True)
_FACING = Traits(stands_on_floor=True, has_front=True)
_ON_WALL = Traits(hangs_on_wall=True, same_upside_down=True)
_CURTAIN = Traits(hangs_on_wall=True, passable=True, same_upside_down=True)
_TRAITS = {
    "cabinet": Traits(has_front=True, same_upside_down=True),  # some hang over a counter
    "bed": _FURNITURE,
    "chair": Traits(stands_on_floor=True, has_front=True, max_width=1.2),
    "sofa": _FACING,
    "table": _FURNITURE,
    "door": Traits(passable=True, stands_on_floor=True, same_upside_down=True),
    "window": _ON_WALL,
    "bookshelf": Traits(has_front=True, same_upside_down=True),
    "picture": _ON_WALL,
    "counter": Traits(),
    "desk": _FURNITURE,
    "curtain": _CURTAIN,
    "refrigerator": _FACING,
    "shower_curtain": _CURTAIN,
    "toilet": _FACING,
    "sink": Traits(),
    "bathtub": _FURNITURE,
    "other_furniture": Traits(),
    "person": Traits(moves=True, stands_on_floor=True),
}
OBJECT_CLASSES = tuple(_TRAITS)
FLOOR_CLASS = "floor"
STRUCTURE_CLASSES = ("wall", FLOOR_CLASS)
CATCH_ALL_CLASS = "clutter"
BACKGROUND_CLASSES = (*STRUCTURE_CLASSES, CATCH_ALL_CLASS)
VAGUE_CLASSES = ("other_furniture", CATCH_ALL_CLASS)  # these do not say what a thing is
# By id. An id never changes, so later classes of objects come after the background.
CLASSES = (*OBJECT_CLASSES[:18], *BACKGROUND_CLASSES, *OBJECT_CLASSES[18:])

_COLORS = (
    0x1F77B4, 0xFFBB78, 0xF2C200, 0x8C564B, 0xFF6F61, 0xD62728, 0x9EDAE5, 0x9467BD, 0xE377C2, 0x17BECF, 0xF7A1C4,
    0xBCBD22, 0xFF7F0E, 0x00A087, 0x2CA02C, 0x5254A3, 0xCE6DBD, 0x637939, 0xB8C2CC, 0xA9BFA0, 0x7F7F7F, 0xFF1493,
)  # fmt: skip
_SYNONYMS = {
    "bathtub": ("bath", "tub"),
    "bed": ("cot", "bunk bed"),
    "bookshelf": ("bookcase", "shelf", "shelves", "shelving", "rack"),
    "cabinet": ("cupboard", "wardrobe", "closet", "dresser", "sideboard", "chest of drawers"),
    "chair": ("armchair", "office chair", "seat"),
    "counter": ("countertop", "worktop", "kitchen counter"),
    "curtain": ("drape", "drapes"),
    "desk": ("workstation",),
    "person": ("people", "human", "pedestrian"),
    "picture": ("painting", "poster", "photo"),
    "refrigerator": ("fridge", "freezer"),
    "sink": ("basin", "washbasin"),
    "sofa": ("couch", "settee", "loveseat"),
    "table": ("dining table", "coffee table"),
    "toilet": ("wc", "loo", "lavatory"),
}
_OWN_CLASS_SATURATION = 0.7
_OWN_CLASS_BRIGHTNESS = 230
_SEPARATORS = r"[\s_-]+"


class ClassTable:
    """For whatever has classes. Objects and background may come in any order."""

    classes: tuple[str, ...]  # by id
    traits: Mapping[str, Traits]  # of the classes of objects; the others are background

    @property
    def object_classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.classes if name in self.traits)

    @property
    def background_classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.classes if name not in self.traits)

    def is_object(self, ids: Array) -> Array:
        """Whether each id is that of a class of objects. An id that is no class's, such as -1, is not."""
        return np.isin(ids, [self.classes.index(name) for name in self.traits])


def default_traits(label: str) -> Traits:
    """For a class whose traits nobody has stated. A `glass_door` is taken to be like a `door`."""
    last_word = re.split(_SEPARATORS, label.casefold())[-1]
    return _TRAITS.get(label) or _TRAITS.get(last_word) or Traits()


def traits_by_name(object_classes: Sequence[str]) -> dict[str, Traits]:
    return {name: default_traits(name) for name in object_classes}


def color_of(label: str) -> tuple[int, int, int]:
    """Red, green and blue from 0 to 255. A user's own class gets a hue from its name."""
    if label in CLASSES:
        packed = _COLORS[CLASSES.index(label)]
        return packed >> 16, packed >> 8 & 255, packed & 255
    hue = zlib.crc32(label.encode()) % 360 / 360
    red, green, blue = colorsys.hsv_to_rgb(hue, _OWN_CLASS_SATURATION, _OWN_CLASS_BRIGHTNESS)
    return int(red), int(green), int(blue)


def known_class(typed: str, classes: Sequence[str]) -> str:
    """The class that a user means by `typed`: its name or an everyday one, in any letter case, with any separators."""
    by_spelling = {spelling(word): name for name in classes for word in _SYNONYMS.get(name, ())}
    by_spelling |= {spelling(name): name for name in classes}  # a user's own class goes before a synonym
    if spelling(typed) in by_spelling:
        return by_spelling[spelling(typed)]
    nearest = difflib.get_close_matches(spelling(typed), by_spelling, n=1, cutoff=0)[0]
    raise InputError(f"unknown class {typed!r}; the nearest known one is {by_spelling[nearest]!r}")


def spelling(name: str) -> str:
    return re.sub(_SEPARATORS, "", name).casefold()
