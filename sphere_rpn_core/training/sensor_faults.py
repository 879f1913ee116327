"""Gives a recorded depth image the faults of robots' cameras. Generated views have their own."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..data.sample import UNKNOWN_INSTANCE, UNLABELED, Sample
from ..geometry.range_image import range_image, visibility
from ..util.arrays import Array

_WAVES = 6
_ON_FLOOR = 0.06  # metres


def lower_camera(sample: Sample, rng: Generator) -> Sample:
    """Drops what a camera at a small robot's height could not have seen."""
    if sample.sensor is None or rng.random() > 0.2:
        return sample
    sensor = np.array([*sample.sensor[:2] + rng.normal(0, 0.2, 2), rng.uniform(0.2, 0.9)])
    seen, _ = visibility(sample.xyz, sensor, range_image(sample.xyz, sensor))
    seen |= sample.xyz[:, 2] < _ON_FLOOR  # seen so flatly that a range image would cut it into stripes
    x, y, z = (sample.xyz - sensor).T
    seen &= z < rng.uniform(0.4, 0.9) * np.hypot(x, y)  # the top of its view
    return replace(sample[seen], sensor=sensor)


def raw_depth(sample: Sample, rng: Generator) -> Sample:
    """Stereo's ripples, holes, a limit to the range, and stray points."""
    if sample.sensor is None or rng.random() > 0.35:
        return sample
    rays = (sample.xyz - sample.sensor).astype(np.float32)
    distance = np.linalg.norm(rays, axis=1)
    directions = rays / distance[:, None]
    ripples = _field(directions, rng.uniform(15, 70), rng)
    error = ripples * distance**2 * rng.uniform(0.0005, 0.005)
    stray = _field(directions, 60, rng) > rng.uniform(2.3, 3.2)
    error[stray] = distance[stray] * 0.25 * _field(directions[stray], 25, rng)
    noisy = replace(
        sample,
        xyz=sample.xyz + directions * error[:, None],
        label=np.where(stray, UNLABELED, sample.label),
        instance=np.where(stray, UNKNOWN_INSTANCE, sample.instance),
        patch=None if sample.patch is None else np.where(stray, -1, sample.patch),
    )
    lost = _field(directions, rng.uniform(6, 30), rng)
    if sample.rgb is not None:
        lost += rng.uniform(0, 2) * (np.abs(sample.rgb[:, 1] - 140.0) > 112)  # black things, and daylight
    return noisy[(lost < rng.uniform(1, 2.5)) & (distance < rng.uniform(4, 10))]


def _field(directions: Array, frequency: float, rng: Generator) -> Array:
    """(N,) of unit deviation, and smooth over the image. `frequency` is for one radian."""
    phase = directions @ rng.normal(0, frequency, (3, _WAVES)).astype(np.float32)
    waves = np.sin(phase + rng.uniform(0, 2 * np.pi, _WAVES).astype(np.float32))
    return np.asarray(waves @ np.full(_WAVES, (2 / _WAVES) ** 0.5, np.float32))
