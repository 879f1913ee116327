"""A labelled cloud: the one vocabulary of generation, training and evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..cloud.checks import valid_points
from ..geometry.downsample import group_by_voxel
from ..geometry.rigid import transform_points
from ..util.arrays import Array

UNLABELED = 255
UNKNOWN_INSTANCE = -1


@dataclass(frozen=True)
class Sample:
    xyz: Array  # (N, 3) metres
    rgb: Array | None  # (N, 3) uint8
    label: Array  # (N,) index into the dataset's classes, or UNLABELED
    instance: Array  # (N,) from 1; 0 for the background; UNKNOWN_INSTANCE where objects cannot be told apart
    patch: Array | None = None  # (N,) the piece of an image that each point came from, or -1; see `training.teacher`
    # The whole boxes of those instances for which they are known: (4, 4) from the unit cube, whose x is the front.
    boxes: Mapping[int, Array] = field(default_factory=dict)
    sensor: Array | None = None  # (3,) where the camera stood, if this is a recorded depth image

    @staticmethod
    def joined(samples: Sequence[Sample]) -> Sample:
        """Instance numbers stay as they are."""
        colors = [sample.rgb for sample in samples if sample.rgb is not None]
        return Sample(
            xyz=np.concatenate([sample.xyz for sample in samples]),
            rgb=np.concatenate(colors) if len(colors) == len(samples) else None,
            label=np.concatenate([sample.label for sample in samples]),
            instance=np.concatenate([sample.instance for sample in samples]),
            patch=joined_patches(samples) if any(sample.patch is not None for sample in samples) else None,
            boxes={instance: box for sample in samples for instance, box in sample.boxes.items()},
            sensor=samples[0].sensor,
        )

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: Array) -> Sample:
        """By indices or by a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            xyz=self.xyz.take(rows, 0),
            rgb=None if self.rgb is None else self.rgb.take(rows, 0),
            label=self.label.take(rows),
            instance=self.instance.take(rows),
            patch=None if self.patch is None else self.patch.take(rows),
        )

    def moved(self, pose: Array) -> Sample:
        """The same scene after a (4, 4) transform."""
        return replace(
            self,
            xyz=transform_points(pose, self.xyz).astype(np.float32),
            boxes={instance: pose @ box for instance, box in self.boxes.items()},
            sensor=None if self.sensor is None else transform_points(pose, self.sensor),
        )

    def thinned(self, spacing: float) -> Sample:
        """One valid point for each cube of side `spacing`."""
        valid = np.flatnonzero(valid_points(self.xyz))
        shuffled = np.random.default_rng(0).permutation(valid)  # or each cube would keep its top left point
        _, first = group_by_voxel(self.xyz[shuffled], spacing)
        return self[np.sort(shuffled[first])]


def joined_patches(samples: Sequence[Sample]) -> Array:
    return np.concatenate([np.full(len(s), -1, np.int32) if s.patch is None else s.patch for s in samples])
