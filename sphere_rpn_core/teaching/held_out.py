"""How well a taught class does on frames that it was not taught from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw

from ..data.sample import UNLABELED
from ..overlay.draw import draw_overlay
from ..results import Detections
from ..util.arrays import Array
from ..vision.picture import picture_of
from ..vision.storage import PictureHeads
from .support import SupportFrame, without_frames

_FOLDS = 5
_FOUND_IOU = 0.25
_ENOUGH_FRAMES = 5
_GOOD_SHARE = 0.7  # of the objects found and of the reports right; below it, more frames are asked for
_TILE = (480, 360)  # pixels, of each picture on the sheet
_COLUMNS = 3
_MAX_PICTURES = 12


@dataclass
class Score:
    frames: int = 0  # that show the class
    objects: int = 0  # in the frames that were left out, like the next three
    found: int = 0
    reports: int = 0
    right: int = 0

    def add(self, name: str, label: int, support: SupportFrame, found: Detections) -> None:
        truth = support.frame.sample.label
        known = truth != UNLABELED
        reports = [known & (found.instance == index) for index, o in enumerate(found.objects) if o.label == name]
        reports = [report for report in reports if report.any()]
        self.reports += len(reports)
        self.right += sum(int((truth[report] == label).mean() > 0.5) for report in reports)
        for marked in support.objects:
            if marked.label == label:
                shared = [(report[marked.rows].sum(), report.sum()) for report in reports]
                self.objects += 1
                self.found += any(both / (size + len(marked.rows) - both) > _FOUND_IOU for both, size in shared)

    def advice(self) -> str:
        if self.objects and self.found < _GOOD_SHARE * self.objects:
            return "needs more frames: add views like those in which it was missed"
        if self.right < _GOOD_SHARE * self.reports:
            return "needs more frames: add some that also show what was taken for it"
        if self.frames < _ENOUGH_FRAMES:
            return f"needs more frames: give it at least {_ENOUGH_FRAMES}, from several sides and distances"
        return "good"


def folds(supports: Sequence[SupportFrame]) -> list[tuple[list[SupportFrame], list[SupportFrame]]]:
    """Pairs of the frames to teach from and those to leave out."""
    count = min(_FOLDS, len(supports))
    return [
        ([support for index, support in enumerate(supports) if index % count != fold], list(supports[fold::count]))
        for fold in range(count)
    ]


def forgetting(heads: PictureHeads, supports: Sequence[SupportFrame]) -> PictureHeads:
    """Without the examples that an earlier teaching took from these same frames."""
    checksums = [support.frame.checksum for support in supports]
    return heads._replace(
        taught=tuple(replace(taught, examples=without_frames(taught.examples, checksums)) for taught in heads.taught)
    )


def picture_of_result(support: SupportFrame, found: Detections, names: Sequence[str]) -> Array | None:
    """What was found of the new classes, over a white rectangle round each object that the user marked."""
    sample = support.frame.sample
    picture = picture_of(sample.xyz, sample.rgb, found.gravity_frame)
    assert picture is not None  # the frame was learnt from
    image = Image.fromarray(picture.pixels)
    for marked in support.objects:
        pixels = picture.project(sample.xyz[marked.rows])
        ImageDraw.Draw(image).rectangle([*np.nanmin(pixels, 0), *np.nanmax(pixels, 0)], outline="white", width=2)
    new = found.keeping([index for index, detected in enumerate(found.objects) if detected.label in names])
    return draw_overlay(sample.xyz, sample.rgb, new, replace(picture, pixels=np.asarray(image)))


def contact_sheet(pictures: Sequence[Array]) -> Image.Image:
    pictures = pictures[:_MAX_PICTURES]
    width, height = _TILE
    sheet = Image.new("RGB", (width * min(_COLUMNS, len(pictures)), height * int(np.ceil(len(pictures) / _COLUMNS))))
    for index, pixels in enumerate(pictures):
        tile = Image.fromarray(pixels)
        tile.thumbnail(_TILE)
        sheet.paste(tile, (index % _COLUMNS * width, index // _COLUMNS * height))
    return sheet
