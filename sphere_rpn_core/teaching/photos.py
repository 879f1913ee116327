"""Photographs without labels or depth, from which the picture's head can learn as well.

Labelled views are few. A head on a larger image model learns more from them, and so labels the photographs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from ..cloud.gravity import empty_frame
from ..data.sample import UNLABELED
from ..errors import InputError
from ..util.arrays import Array
from ..vision.head import PictureHead
from ..vision.picture import Picture, Pinhole
from .head_training import batch_of
from .views import FeatureModel, LabeledView, example_of

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_SIDE = 640  # pixels, of the longer side: twice what the image model reads, which leaves room for crops
_MIN_SIDE = 64
_POINTS = 8000  # of each photograph, that are labelled
_MIN_PROBABILITY = 0.5  # a point with a less likely class stays unlabelled


def find_photos(folders: Sequence[Path]) -> list[Path]:
    """In the `folders` and those under them."""
    photos = []
    for folder in folders:
        found = sorted(path for path in folder.glob("**/[!.]*") if path.suffix.lower() in _SUFFIXES)
        if not found:
            raise InputError(f"{folder} is not a folder with files that end in {', '.join(_SUFFIXES)}")
        photos += found
    for path in photos:
        if not cv2.haveImageReader(str(path)):
            raise InputError(f"{path} is not a photograph that can be read")
    return photos


def labeled_photos(paths: Sequence[Path], model: FeatureModel, head: PictureHead) -> Iterator[LabeledView]:
    """With the labels that a `head` on this `model` gives them."""
    for path in paths:
        view = _flat_view(path.name, _read_photo(path))
        example = example_of(view, model, _POINTS)
        assert example is not None
        with torch.no_grad():
            probability, label = head(*batch_of([example], torch.float32))[0].softmax(1).max(1)
        yield replace(view, label=np.where(probability > _MIN_PROBABILITY, label, UNLABELED).astype(np.uint8))


def _read_photo(path: Path) -> Array:
    """(height, width, 3) uint8, turned as its EXIF data says."""
    bgr = cv2.imread(str(path))
    if bgr is None:
        raise InputError(f"{path} is damaged")
    scale = _SIDE / max(bgr.shape)
    size = [max(round(scale * side), _MIN_SIDE) for side in bgr.shape[1::-1]]
    return cv2.cvtColor(cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)


def _flat_view(name: str, pixels: Array) -> LabeledView:
    """Its points lie scattered on the image plane, and all have the first class."""
    height, width, _ = pixels.shape
    points = np.random.default_rng(0).uniform((0, 0, 1), (1, 1, 1), (_POINTS, 3)).astype(np.float32)
    return LabeledView(
        name=name,
        picture=Picture(pixels, Pinhole(width, height, -0.5, -0.5)),
        gravity_frame=empty_frame(),
        voxels=points[:0],
        points=points,
        label=np.zeros(_POINTS, np.uint8),
    )
