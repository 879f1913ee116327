"""Trains everything that reads the picture on a dataset of views: the head, and the negatives for teaching."""

from collections.abc import Iterable

import numpy as np
import torch
from tqdm import tqdm

from ..classes import VAGUE_CLASSES
from ..cloud.gravity import find_gravity_frame
from ..data.dataset import Dataset
from ..data.sample import UNLABELED
from ..errors import InputError
from ..vision.image_model import ImageModel
from ..vision.storage import PictureHeads
from .head_training import train_head
from .negatives import coder_and_negatives
from .views import Example, LabeledView, changed, example_of

_POINTS = 1500  # of each view, at which the head is asked
_MOVER_VIEWS = 2  # times as many again, close on whatever moves: people are rare in sets of rooms
_MIN_MOVER_POINTS = 150
_MAX_EXAMPLES = 20_000  # of 0.8 MB each


def train_heads(
    dataset: Dataset, generated: Iterable[LabeledView], model: ImageModel, views: int, epochs: int, seed: int
) -> PictureHeads:
    """Each frame is read `views` times: as it is, and cropped and recoloured. The negatives are the dataset's alone."""
    if len(dataset) * views > _MAX_EXAMPLES:
        raise InputError(f"{len(dataset)} frames in {views} views are over the limit of {_MAX_EXAMPLES:,} views")
    examples = []
    for index in tqdm(range(len(dataset)), "reading pictures", disable=None, leave=False):
        examples += _examples_of(dataset, index, model, views, np.random.default_rng((seed, index)))
    if not examples:
        raise InputError(f"no frame of {dataset.root} has points with the label of a listed class")
    vague = torch.zeros(256, dtype=torch.bool)
    vague[[UNLABELED, *(index for index, name in enumerate(dataset.classes) if name in VAGUE_CLASSES)]] = True
    coder, negatives = coder_and_negatives(examples, vague, seed)
    rng = np.random.default_rng(seed)
    for view in tqdm(generated, "reading generated views", disable=None, leave=False):
        examples += filter(None, (example_of(each, model, _POINTS) for each in (view, changed(view, rng))))
    return PictureHeads(train_head(examples, dataset.classes, epochs, seed), coder, negatives)


def _examples_of(
    dataset: Dataset, index: int, model: ImageModel, views: int, rng: np.random.Generator
) -> list[Example]:
    sample = dataset[index]
    view = LabeledView.of(dataset.names[index], sample, find_gravity_frame(sample.xyz, dataset.up, dataset.floor))
    movers = [dataset.classes.index(name) for name, traits in dataset.traits.items() if traits.moves]
    moving = view.points[np.isin(view.label, movers)]
    targets = [None] * (views - 1)
    if len(moving) > _MIN_MOVER_POINTS:
        targets += list(rng.choice(moving, _MOVER_VIEWS * views))
    examples = [example_of(view, model, _POINTS)]
    examples += [example_of(changed(view, rng, target), model, _POINTS) for target in targets]
    return [example for example in examples if example]
