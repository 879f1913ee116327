"""Teaches new classes from a few marked frames. The network and the picture's head stay as they are."""

from collections.abc import Sequence
from typing import NamedTuple

from ..detector import Detector
from ..errors import InputError
from ..util.arrays import Array
from ..vision.storage import PictureReaders, readers_of
from .held_out import Score, folds, forgetting, picture_of_result
from .lesson import Lesson, lessons_of, taught_class
from .marked_frames import Marks

_MAX_CLASSES = 254  # in all; a voxel's class is one byte


class Outcome(NamedTuple):
    readers: PictureReaders  # with the new classes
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
    readers = readers_of(detector.network.attachment)
    lessons = lessons_of(marks.frames, len(marks.traits), detector, model, readers.coder)

    scores = {}
    for label, name in enumerate(marks.traits, 1):
        scores[name] = Score(frames=sum(any(o.label == label for o in lesson.objects) for lesson in lessons))
        if not scores[name].frames:
            raise InputError(f"no frame shows {name!r} with depth: it is not marked, too small, or gives no returns")

    pictures = []
    for kept, left_out in folds(lessons):
        detector.use_readers(_taught(forgetting(readers, left_out), marks, kept))
        for lesson in left_out:
            frame = lesson.frame
            found = detector.detect(frame.sample.xyz, frame.sample.rgb, frame.up, frame.floor)
            for label, name in enumerate(marks.traits, 1):
                scores[name].add(name, label, lesson, found)
            pictures.append(picture_of_result(lesson, found, list(marks.traits)))

    readers = _taught(readers, marks, lessons)
    detector.use_readers(readers)
    if missing := [name for name in marks.traits if name not in detector.classes]:
        raise InputError(f"{missing[0]!r} is too small in its pictures to be learnt; show it from nearer")
    return Outcome(readers, scores, [picture for picture in pictures if picture is not None])


def _taught(readers: PictureReaders, marks: Marks, lessons: Sequence[Lesson]) -> PictureReaders:
    """Classes that were taught before keep their place, and so their ids."""
    classes = {taught.name: taught for taught in readers.taught}
    for label, (name, traits) in enumerate(marks.traits.items(), 1):
        if taught := taught_class(name, label, traits, lessons, readers):
            classes[name] = taught
    return readers._replace(taught=tuple(classes.values()))
