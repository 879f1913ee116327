"""From marked frames to taught classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..classes import Traits
from ..cloud.checks import valid_points
from ..data.sample import UNLABELED
from ..detector import Detector
from ..geometry.downsample import group_by_voxel
from ..util.arrays import Array
from ..vision.image_model import ImageModel
from ..vision.storage import PictureHeads
from ..vision.taught import Examples, PatchCoder, TaughtClass, spread
from .classifier import IS_OBJECT, fit_classifier
from .marked_frames import MarkedFrame, is_structure
from .views import Example, LabeledView, changed, example_of

_VIEWS_IN_ALL = 80  # crops and recolourings of the frames, which the image model reads one by one...
_VIEWS_OF_A_FRAME = (2, 12)  # ...within these limits
_POINTS = 6000  # of a view, from which each patch's share of the object is counted
_MIN_POINTS_IN_PATCH = 3
_OTHER_PATCHES_KEPT = 0.3
_MIN_OBJECT_POINTS = 30
_MAX_VETO = 0.9
_STRUCTURE_SHARES = (0.25, 0.6)  # of an object's points taken for wall or floor, over which the veto fades out
_VOXEL = 0.05  # metres


class MarkedObject(NamedTuple):
    label: int
    rows: Array  # of its valid points
    height: float | None  # metres from the floor to its middle
    radius: float
    structure_share: float


class SupportFrame(NamedTuple):
    """One of the few frames that a class is learnt from, as the classifier needs it."""

    frame: MarkedFrame
    codes: Tensor  # (P, code) of patches of its views
    shares: Tensor  # (P, 1 + new classes) of each patch that each label fills
    objects: list[MarkedObject]


def support_frames(
    frames: Sequence[MarkedFrame], classes: int, detector: Detector, model: ImageModel, coder: PatchCoder
) -> list[SupportFrame]:
    views = int(np.clip(_VIEWS_IN_ALL // len(frames), *_VIEWS_OF_A_FRAME))
    supports = []
    for frame in frames:
        rng = np.random.default_rng(frame.checksum)
        view = LabeledView.of(frame.name, frame.sample, frame.before.gravity_frame)
        marked = view.points[(view.label > 0) & (view.label != UNLABELED)]
        changes = [changed(view, rng, rng.choice(marked) if len(marked) else None) for _ in range(views - 1)]
        examples = [example_of(each, model, _POINTS) for each in (view, *changes)]
        patches = [_labeled_patches(example, classes, coder, rng) for example in examples if example]
        if patches:
            codes, shares = map(torch.cat, zip(*patches, strict=True))
            supports.append(SupportFrame(frame, codes, shares, _objects_in(frame, detector)))
    return supports


def _labeled_patches(
    example: Example, classes: int, coder: PatchCoder, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    codes = coder.codes(example.features.patches.flatten(0, 1))
    slots = example.taps.patch.long() * (1 + classes) + example.label[:, None]
    points = torch.bincount(slots.flatten(), example.taps.weight.flatten(), len(codes) * (1 + classes))
    points = points.view(len(codes), -1).float()
    total = points.sum(1, keepdim=True)
    shares = points / total.clamp(min=1e-6)
    is_drawn = torch.from_numpy(rng.random(len(codes)) < _OTHER_PATCHES_KEPT)
    kept = (total[:, 0] > _MIN_POINTS_IN_PATCH) & ((shares[:, 1:].amax(1) > IS_OBJECT) | is_drawn)
    return codes[kept], shares[kept]


def _objects_in(frame: MarkedFrame, detector: Detector) -> list[MarkedObject]:
    sample = frame.sample
    marked = np.flatnonzero((sample.label > 0) & (sample.label != UNLABELED) & valid_points(sample.xyz))
    structure = is_structure(detector, frame.before)
    objects = []
    for instance in np.unique(sample.instance[marked]):
        rows = marked[sample.instance[marked] == instance]
        if instance <= 0 or len(rows) < _MIN_OBJECT_POINTS:
            continue
        points = sample.xyz[rows]
        distance = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        points = points[distance <= np.quantile(distance, 0.9)]  # outlines bleed onto what lies behind
        voxels = points[group_by_voxel(points, _VOXEL)[1]]
        floor = frame.before.floor
        marked_object = MarkedObject(
            label=int(sample.label[rows[0]]),
            rows=rows,
            height=None if floor is None else float((voxels @ frame.before.up).mean() - floor),
            radius=spread(voxels),
            structure_share=float(structure[rows].mean()),
        )
        objects.append(marked_object)
    return objects


def taught_class(
    name: str, label: int, traits: Traits, supports: Sequence[SupportFrame], heads: PictureHeads
) -> TaughtClass | None:
    """Adds to what the `heads` were taught under that name. None if nothing shows the class."""
    earlier = next((taught for taught in heads.taught if taught.name == name), None)
    objects = [marked for support in supports for marked in support.objects if marked.label == label]
    parts = [
        Examples(support.codes, support.shares[:, label], torch.full((len(support.codes),), support.frame.checksum))
        for support in supports
    ]
    if not objects or not any((part.share > IS_OBJECT).any() for part in parts):
        return earlier
    heights = [marked.height for marked in objects if marked.height is not None]
    radii = [marked.radius for marked in objects]
    veto = float(np.interp(np.mean([marked.structure_share for marked in objects]), _STRUCTURE_SHARES, (_MAX_VETO, 0)))
    if earlier:
        parts.append(without_frames(earlier.examples, [support.frame.checksum for support in supports]))
        heights += earlier.heights or ()
        radii += earlier.radii
        veto = min(veto, earlier.structure_veto)
    examples = Examples(*map(torch.cat, zip(*parts, strict=True)))
    return TaughtClass(
        name=name,
        traits=traits,
        weights=fit_classifier(examples, heads.negatives),
        structure_veto=veto,
        heights=(min(heights), max(heights)) if heights else None,
        radii=(min(radii), max(radii)),
        examples=examples,
    )


def without_frames(examples: Examples, checksums: Sequence[int]) -> Examples:
    kept = ~torch.isin(examples.frame, torch.tensor(checksums))
    return Examples(*(column[kept] for column in examples))
