"""Teaches new classes from a few marked frames. The network and the picture's head stay as they are."""

from collections.abc import Sequence
from typing import NamedTuple

from ..detector import Detector
from ..errors import InputError
from ..util.arrays import Array
from ..vision.storage import PictureHeads, heads_of
from .held_out import Score, folds, forgetting, picture_of_result
from .marked_frames import Marks
from .support import SupportFrame, support_frames, taught_class

_MAX_CLASSES = 254  # in all; a voxel's class is one byte


class Outcome(NamedTuple):
    heads: PictureHeads  # with the new classes
    scores: dict[str, Score]
    pictures: list[Array]  # of each frame, as seen by a teaching that left it out


def refuse_if_unteachable(detector: Detector) -> None:
    if detector.network.attachment is None:
        raise InputError("these weights use points alone; teach the shipped ones, or weights trained from those")
    if detector.image_model.model is None:
        raise InputError(f"teaching needs the image model, which is missing: {detector.image_model_status}")


def teach(detector: Detector, marks: Marks) -> Outcome:
    """The detector is left knowing the new classes."""
    model = detector.image_model.model
    assert detector.network.attachment is not None and model is not None
    if len({*detector.classes, *marks.traits}) > _MAX_CLASSES:
        raise InputError(f"the weights would have more than {_MAX_CLASSES} classes, which is the limit")
    heads = heads_of(detector.network.attachment)
    supports = support_frames(marks.frames, len(marks.traits), detector, model, heads.coder)

    scores = {}
    for label, name in enumerate(marks.traits, 1):
        scores[name] = Score(frames=sum(any(o.label == label for o in support.objects) for support in supports))
        if not scores[name].frames:
            raise InputError(f"no frame shows {name!r} with depth: it is not marked, too small, or gives no returns")

    pictures = []
    for kept, left_out in folds(supports):
        detector.use_heads(_taught(forgetting(heads, left_out), marks, kept))
        for support in left_out:
            frame = support.frame
            found = detector.detect(frame.sample.xyz, frame.sample.rgb, frame.up, frame.floor)
            for label, name in enumerate(marks.traits, 1):
                scores[name].add(name, label, support, found)
            pictures.append(picture_of_result(support, found, list(marks.traits)))

    heads = _taught(heads, marks, supports)
    detector.use_heads(heads)
    if missing := [name for name in marks.traits if name not in detector.classes]:
        raise InputError(f"{missing[0]!r} is too small in its pictures to be learnt; show it from nearer")
    return Outcome(heads, scores, [picture for picture in pictures if picture is not None])


def _taught(heads: PictureHeads, marks: Marks, supports: Sequence[SupportFrame]) -> PictureHeads:
    """Classes that were taught before keep their place, and so their ids."""
    classes = {taught.name: taught for taught in heads.taught}
    for label, (name, traits) in enumerate(marks.traits.items(), 1):
        if taught := taught_class(name, label, traits, supports, heads):
            classes[name] = taught
    return heads._replace(taught=tuple(classes.values()))
