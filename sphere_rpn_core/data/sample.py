"""A labelled cloud: the one vocabulary of generation, training and evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cloud.checks import valid_points
from ..util.arrays import Array

UNLABELED = 255
UNKNOWN_INSTANCE = -1


@dataclass(frozen=True)
class Sample:
    xyz: Array  # (N, 3) metres
    rgb: Array | None  # (N, 3) uint8
    label: Array  # (N,) index into the dataset's classes, or UNLABELLED
    instance: Array  # (N,) from 1; 0 for the background; UNKNOWN_INSTANCE where objects cannot be told apart
    patch: Array | None = None  # (N,) the piece of an image that each point came from, or -1; see `training.teacher`

    @staticmethod
    def joined(samples: Sequence[Sample]) -> Sample:
        """Instance numbers stay as they are."""
        colors = [sample.rgb for sample in samples if sample.rgb is not None]
        xyz, label, instance = map(np.concatenate, zip(*((s.xyz, s.label, s.instance) for s in samples), strict=True))
        patch = joined_patches(samples) if any(sample.patch is not None for sample in samples) else None
        return Sample(xyz, np.concatenate(colors) if len(colors) == len(samples) else None, label, instance, patch)

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: Array) -> Sample:
        """By indices or by a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        rgb, patch = (None if column is None else column.take(rows, 0) for column in (self.rgb, self.patch))
        return Sample(self.xyz.take(rows, 0), rgb, self.label.take(rows), self.instance.take(rows), patch)

    def moved(self, pose: Array) -> Sample:
        """The same points after a (4, 4) transform."""
        return replace(self, xyz=(self.xyz @ pose[:3, :3].T + pose[:3, 3]).astype(np.float32))

    def thinned(self, spacing: float) -> Sample:
        """One valid point for each cube of side `spacing`."""
        valid = np.flatnonzero(valid_points(self.xyz))
        cells = np.floor(self.xyz[valid] / spacing).astype(np.int64)
        order = np.random.default_rng(0).permutation(len(valid))  # or each cube would keep its top left point
        return self[np.sort(valid[order[np.unique((cells @ [1 << 42, 1 << 21, 1])[order], return_index=True)[1]]])]


def joined_patches(samples: Sequence[Sample]) -> Array:
    return np.concatenate([np.full(len(s), -1, np.int32) if s.patch is None else s.patch for s in samples])
