"""Draws augmented batches from a mix of datasets. A batch depends only on the seed, the process and the step."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils import data
from tqdm import tqdm

from ..cloud.gravity import find_gravity_frame
from ..data.dataset import Dataset
from ..data.sample import UNLABELED, Sample, joined_patches
from ..errors import InputError
from ..model.architecture import Architecture
from ..model.targets import IGNORED
from ..sparse.grid import Scan
from ..util.arrays import Array
from ..util.files import atomic_write
from .augment import overlay
from .recipes import Recipe
from .teacher import PATCHES, patch_of_pixels

_SMALL = 2000  # scans; a set up to this size is read once at the start, to count its classes
_MIN_POINTS = 50  # an augmentation that leaves fewer is skipped
_NEAR_ORIGIN = 200  # metres within which float32 is exact enough
_SHOWN_POINTS = 200  # of a class, for a scan to count as showing it
_RARE_SHARE = 0.15  # of the scans; those that show a class which fewer do are drawn more often
_IDENTITY = np.eye(4, dtype=np.float32)[:3]


class Batch(NamedTuple):
    scans: list[Scan]
    label: Array  # (N,) over all scans in turn: index into the network's classes, or IGNORED
    instance: Array  # (N,)
    patch: Array  # (N,) as `Sample.patch`
    boxes: list[Mapping[int, Array]]  # for each scan, as `Sample.boxes`


class TrainingSet:
    """One dataset as the network needs it: gravity-aligned, thinned and in its classes."""

    def __init__(
        self, dataset: Dataset, config: Architecture, cache: Path, balance: bool, first_patch: int | None
    ) -> None:
        """`first_patch` is where its images begin among the teacher's features, if they do."""
        self.dataset = dataset
        self._spacing = config.voxel_size / 3
        self._cache = cache
        self._first_patch = first_patch
        self._class_of = np.full(256, UNLABELED, np.uint8)
        self._class_of[: len(dataset.classes)] = [config.classes.index(name) for name in dataset.classes]
        self._chances = self._favor_rare_classes() if balance and len(dataset) <= _SMALL else None

    def draw(self, rng: np.random.Generator) -> Sample:
        sample = self._aligned(int(rng.choice(len(self.dataset), p=self._chances)))
        return replace(sample, label=self._class_of[sample.label])

    def _aligned(self, index: int) -> Sample:
        dataset = self.dataset
        if dataset.up == "z" and dataset.floor == 0 and len(dataset) > _SMALL and self._first_patch is None:
            sample = dataset[index]
            if np.isfinite(sample.xyz.sum()) and np.abs(sample.xyz[0]).max() < _NEAR_ORIGIN:
                return replace(sample, xyz=sample.xyz.astype(np.float32, copy=False))
        path = self._cache / f"{index}.pickle"
        if not path.exists():
            sample = replace(dataset[index], patch=self._patches(index)).thinned(self._spacing)
            if len(sample) < 2 * _MIN_POINTS:
                raise InputError(f"{dataset.names[index]} in {dataset.root} has next to no valid points")
            aligned = sample.moved(find_gravity_frame(sample.xyz, dataset.up, dataset.floor).matrix)
            with atomic_write(path) as partial:
                partial.write_bytes(pickle.dumps(aligned))
        cached: Sample = pickle.loads(path.read_bytes())  # this run wrote it: the cache is emptied at each start
        return cached

    def _patches(self, index: int) -> Array | None:
        if self._first_patch is None:
            return None
        return self._first_patch + index * PATCHES + patch_of_pixels(*self.dataset.picture(index).shape[:2])

    def _favor_rare_classes(self) -> Array:
        indices = tqdm(range(len(self.dataset)), f"reading {self.dataset.root.name}", disable=None, leave=False)
        counts = np.array([np.bincount(self._aligned(index).label, minlength=256) for index in indices])
        shown = counts[:, :UNLABELED] > _SHOWN_POINTS
        if not shown.any():
            raise InputError(f"no scan in {self.dataset.root} has points with the label of a listed class")
        repeats = (shown * np.sqrt(_RARE_SHARE / shown.mean(0).clip(1e-3))).max(1).clip(1)
        return np.asarray(repeats / repeats.sum())


class Batches(data.Dataset[Batch]):
    def __init__(
        self, sets: Sequence[TrainingSet], mix: Sequence[float], recipe: Recipe, seed: tuple[int, int]
    ) -> None:
        self._sets = sets
        self._edges = np.cumsum(mix) / np.sum(mix)
        self._recipe = recipe
        self._seed = seed

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng((*self._seed, step))
        size = self._recipe.batch
        samples = []
        for number in np.searchsorted(self._edges, (np.arange(size) + rng.random()) / size):  # the mix, in every batch
            sample = self._sets[number].draw(rng)
            for augmentation in self._recipe.augmentations:
                changed = augmentation(sample, rng)
                if len(changed) >= _MIN_POINTS:
                    sample = changed
            samples.append(sample)
        for first in reversed(range(size // 2)):
            pair = samples[first], samples[first + size // 2]
            if rng.random() < self._recipe.overlay and (pair[0].rgb is None) == (pair[1].rgb is None):
                samples[first] = overlay(pair[0], samples.pop(first + size // 2))
        return batch_of(samples)


def batch_of(samples: Sequence[Sample]) -> Batch:
    label = np.concatenate([sample.label for sample in samples]).astype(np.int16)
    instance = np.concatenate([sample.instance for sample in samples])
    scans = [Scan(sample.xyz, sample.rgb, _IDENTITY) for sample in samples]
    boxes = [sample.boxes for sample in samples]
    return Batch(scans, np.where(label == UNLABELED, IGNORED, label), instance, joined_patches(samples), boxes)
