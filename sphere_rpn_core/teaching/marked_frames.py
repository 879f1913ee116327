"""The frames that a user has marked new objects in, from a folder of outlines or from a dataset."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..classes import STRUCTURE_CLASSES, Traits, default_traits, spelling
from ..cloud.checks import valid_points
from ..cloud.gravity import Up
from ..data.folder import DESCRIPTION, Folder
from ..data.sample import UNLABELED, Sample
from ..detector import Detector
from ..errors import InputError
from ..results import Detections
from ..util.arrays import Array
from .frame_folder import FrameFolder, StoredFrame
from .outlines import Outline, read_outlines

MAX_FRAMES = 200
OTHER = 0  # the label of whatever is not a new object; the new classes count from 1
_BOX_CORE = 0.55  # of a box's half sides, within which it is taken to show its object
_BOX_CORNERS = 1.1  # beyond this, in the same unit, lie the corners, which seldom do
_MIN_THING_SHARE = 0.15  # of the core that must be neither wall nor floor
_MIN_DEPTH_RANGE = 0.15  # metres before and behind that core that still belong to the object, at least


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkedFrame:
    name: str
    sample: Sample  # its labels are OTHER, 1 + an index into the new classes, or UNLABELED
    up: Up
    floor: float | None
    before: Detections  # what the detector saw in it before it was taught

    @property
    def checksum(self) -> int:
        assert self.sample.rgb is not None
        return zlib.crc32(np.ascontiguousarray(self.sample.rgb).data)


class Marks(NamedTuple):
    traits: dict[str, Traits]  # of the new classes, in the order of their labels
    frames: list[MarkedFrame]
    notes: list[str]


def read_marks(folder: Path, detector: Detector) -> Marks:
    """Classes that the network itself knows are not new, and count as OTHER."""
    if not folder.is_dir():
        raise InputError(f"there is no folder at {folder}")
    is_dataset = (folder / DESCRIPTION).is_file() and ((folder / "label").is_dir() or not (folder / "depth").is_dir())
    marks = _from_dataset(folder, detector) if is_dataset else _from_outlines(folder, detector)
    if not marks.traits:
        raise InputError(f"{folder} marks only classes that the weights know already; `sphere-rpn train` refines those")
    return marks


def _new_class_namer(detector: Detector) -> Callable[[str], str | None]:
    """Gives every spelling of a class one name, and None to the network's own classes."""
    names: dict[str, str | None] = {spelling(name): name for name in detector.classes}
    names |= {spelling(name): None for name in (*detector.network.config.classes, "background", "ignore", "")}

    def named(typed: str) -> str | None:
        if "," in typed or not typed.strip().isprintable():
            raise InputError(f"{typed!r} cannot name a class, since lists of classes are separated by commas")
        return names.setdefault(spelling(typed), " ".join(typed.split()))

    return named


def _refuse_too_many(folder: Path, frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"{folder} has {frames} frames, and the limit is {MAX_FRAMES}; `sphere-rpn train` takes more")


def _from_dataset(folder: Path, detector: Detector) -> Marks:
    dataset = Folder(folder)
    _refuse_too_many(folder, len(dataset))
    named = _new_class_namer(detector)
    traits = {name: dataset.traits[typed] for typed in dataset.object_classes if (name := named(typed))}
    label_of = np.full(256, UNLABELED, np.uint8)
    for index, typed in enumerate(dataset.classes):
        name = named(typed) if typed in dataset.traits else None
        label_of[index] = OTHER if name is None else 1 + list(traits).index(name)

    def frames() -> Iterator[MarkedFrame]:
        for index, name in enumerate(dataset.names):
            sample = dataset[index]
            if sample.rgb is None:
                raise InputError(f"{name} in {folder} has no colour, and teaching needs the picture")
            yield MarkedFrame(
                name=name,
                sample=Sample(sample.xyz, sample.rgb, label_of[sample.label], sample.instance),
                up=dataset.up,
                floor=dataset.floor,
                before=detector.detect(sample.xyz, sample.rgb, dataset.up, dataset.floor),
            )

    return Marks(traits, list(frames()) if traits else [], [])


def _from_outlines(folder: Path, detector: Detector) -> Marks:
    stored = FrameFolder(folder)
    outlines = read_outlines(folder, stored.names)
    if not outlines:
        raise InputError(f"{folder} holds no outlines; draw them in LabelMe, or put a COCO file there")
    _refuse_too_many(folder, len(outlines))
    named = _new_class_namer(detector)
    classes = list(dict.fromkeys(name for own in outlines.values() for o in own if (name := named(o.label))))
    frames = []
    for name, own in outlines.items():
        new = [(1 + classes.index(label), outline) for outline in own if (label := named(outline.label))]
        if new:
            frames.append(_marked(name, stored.frame(name), new, detector))
    unused = len(stored.names) - len(frames)
    notes = [f"{unused} frame(s) have no outline of a new class, and were not used"] if unused else []
    return Marks({name: default_traits(name) for name in classes}, frames, notes)


def _marked(name: str, frame: StoredFrame, outlines: list[tuple[int, Outline]], detector: Detector) -> MarkedFrame:
    height, width, _ = frame.rgb.shape
    xyz = frame.xyz.reshape(-1, 3)
    before = detector.detect(xyz, frame.rgb.reshape(-1, 3), frame.up, frame.floor)
    structure = is_structure(detector, before).reshape(height, width)
    label = np.full((height, width), OTHER, np.uint8)
    instance = np.zeros((height, width), np.int32)
    for number, (class_label, outline) in enumerate(outlines, 1):
        mask = np.asarray(Image.fromarray(outline.draw()).resize((width, height), Image.Resampling.NEAREST))
        if outline.is_box:
            label[mask & (instance == 0)] = UNLABELED
            mask = _object_in_box(mask, frame.xyz, structure)
        label[mask] = class_label
        instance[mask] = number
    sample = Sample(xyz, frame.rgb.reshape(-1, 3), label.ravel(), instance.ravel())
    return MarkedFrame(name=name, sample=sample, up=frame.up, floor=frame.floor, before=before)


def is_structure(detector: Detector, found: Detections) -> Array:
    """(N,) whether each point is labelled as a wall or the floor."""
    return np.array([name in STRUCTURE_CLASSES for name in detector.classes] + [False])[found.semantic]


def _object_in_box(box: Array, xyz: Array, structure: Array) -> Array:
    """The pixels of a box that lie at the depth of its middle, less the wall and the floor unless they are all."""
    rows, columns = np.nonzero(box & valid_points(xyz.reshape(-1, 3)).reshape(box.shape))
    mask = np.zeros_like(box)
    if len(rows) == 0:
        return mask
    off_center = np.hypot(
        *((axis - (axis.min() + axis.max()) / 2) / (np.ptp(axis) / 2 + 1) for axis in (rows, columns))
    )
    core = off_center <= max(_BOX_CORE, off_center.min())
    is_thing = ~structure[rows, columns]
    if is_thing[core].mean() < _MIN_THING_SHARE:  # it is flat, as a sign or a mat is
        is_thing[:] = True
    x, y, depth = xyz[rows, columns].T
    middle = np.median(depth[core & is_thing])
    half_width = middle * min(np.ptp(x / depth), np.ptp(y / depth)) / 2
    inside = is_thing & (np.abs(depth - middle) < max(half_width, _MIN_DEPTH_RANGE)) & (off_center < _BOX_CORNERS)
    mask[rows[inside], columns[inside]] = True
    return mask
