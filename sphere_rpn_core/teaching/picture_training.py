"""Trains everything that reads the picture on a dataset of views: the head, and the negatives for teaching."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ..classes import VAGUE_CLASSES
from ..cloud.gravity import find_gravity_frame
from ..data.dataset import Dataset
from ..data.sample import UNLABELED
from ..errors import InputError
from ..simulation.rooms.library import Library
from ..vision.head import PictureHead
from ..vision.storage import PictureHeads
from .generated_views import VIEWS_OF_A_ROOM, generated_views
from .head_training import train_head
from .negatives import coder_and_negatives
from .photos import labeled_photos
from .views import Example, FeatureModel, LabeledView, changed, example_of

_POINTS = 1500  # of each view, at which the head is asked
_MOVER_VIEWS = 2  # times as many again, close on whatever moves: people are rare in sets of rooms
_MIN_MOVER_POINTS = 150
_FURTHER_VIEWS = 2  # of each generated view and each photograph
_TEACHER_VIEWS = 3  # of each frame, at most; the teacher is slow
_TEACHER_EPOCHS = 2  # times the head's, since its views are fewer
_MAX_EXAMPLES = 20_000  # of 0.8 MB each


@dataclass(frozen=True, kw_only=True)
class HeadRun:
    views: int  # of each frame: as it is, and cropped and recoloured
    epochs: int
    seed: int
    rooms: int = 0  # generated ones, to learn from as well...
    furniture: Path | None = None  # ...and their libraries
    photos: Sequence[Path] = ()  # without labels, likewise...
    teacher: FeatureModel | None = None  # ...and the larger image model that labels them


def train_heads(dataset: Dataset, model: FeatureModel, run: HeadRun) -> PictureHeads:
    """The negatives are the dataset's alone."""
    count = len(dataset) * run.views + _FURTHER_VIEWS * (run.rooms * VIEWS_OF_A_ROOM + len(run.photos))
    if count > _MAX_EXAMPLES:
        raise InputError(
            f"the frames, rooms and photographs make {count:,} views; the limit is {_MAX_EXAMPLES:,} views"
        )
    examples = []
    if run.teacher and run.photos:
        photos = labeled_photos(run.photos, run.teacher, teacher_head(dataset, run.teacher, run))
        examples += further_examples(photos, model, run.seed, "reading photographs")
    own = dataset_examples(dataset, model, run.views, run.seed)
    if run.rooms:
        library = Library.load(run.furniture) if run.furniture else Library({})
        generated = generated_views(run.rooms, library, dataset.classes, run.seed)
        examples += further_examples(generated, model, run.seed, "reading generated views")
    vague = torch.zeros(256, dtype=torch.bool)
    vague[[UNLABELED, *(index for index, name in enumerate(dataset.classes) if name in VAGUE_CLASSES)]] = True
    head = train_head(own + examples, dataset.classes, run.epochs, run.seed)
    return PictureHeads(head, *coder_and_negatives(own, vague, run.seed))


def teacher_head(dataset: Dataset, teacher: FeatureModel, run: HeadRun) -> PictureHead:
    """One that needs no depth."""
    examples = dataset_examples(dataset, teacher, min(run.views, _TEACHER_VIEWS), run.seed)
    return train_head(examples, dataset.classes, _TEACHER_EPOCHS * run.epochs, run.seed, depthless_share=1)


def dataset_examples(dataset: Dataset, model: FeatureModel, views: int, seed: int) -> list[Example]:
    examples: list[Example] = []
    for index in tqdm(range(len(dataset)), "reading pictures", disable=None, leave=False):
        each_view = _views_of(dataset, index, views, np.random.default_rng((seed, index)))
        examples += filter(None, (example_of(view, model, _POINTS) for view in each_view))
    if not examples:
        raise InputError(f"no frame of {dataset.root} has points with the label of a listed class")
    return examples


def further_examples(views: Iterable[LabeledView], model: FeatureModel, seed: int, title: str) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples: list[Example] = []
    for view in tqdm(views, title, disable=None, leave=False):
        examples += filter(None, (example_of(changed(view, rng), model, _POINTS) for _ in range(_FURTHER_VIEWS)))
    return examples


def _views_of(dataset: Dataset, index: int, views: int, rng: np.random.Generator) -> Iterator[LabeledView]:
    sample = dataset[index]
    view = LabeledView.of(dataset.names[index], sample, find_gravity_frame(sample.xyz, dataset.up, dataset.floor))
    movers = [dataset.classes.index(name) for name, traits in dataset.traits.items() if traits.moves]
    moving = view.points[np.isin(view.label, movers)]
    targets = [None] * (views - 1)
    if len(moving) > _MIN_MOVER_POINTS:
        targets += list(rng.choice(moving, _MOVER_VIEWS * views))
    yield view
    for target in targets:
        yield changed(view, rng, target)
