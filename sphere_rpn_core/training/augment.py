"""Random changes to a gravity-aligned sample, so that the network meets more than the data holds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..data.sample import Sample
from ..geometry.rigid import planar_pose

Augmentation = Callable[[Sample, Generator], Sample]
_MAX_POINTS = 60_000  # a larger scan is always cut, which bounds the time of a step


def cut(sample: Sample, rng: Generator) -> Sample:
    """Drops what lies beyond an upright plane, so that objects are learnt without their usual surroundings."""
    if len(sample) <= _MAX_POINTS and rng.random() > 0.4:
        return sample
    heading = rng.uniform(0, 2 * np.pi)
    along = sample.xyz @ np.array([np.cos(heading), np.sin(heading), 0], np.float32)
    share = min(rng.uniform(0.55, 0.95), 1.5 * _MAX_POINTS / len(sample))
    return sample[np.flatnonzero(along <= np.quantile(along[::16], share))]


def thin(sample: Sample, rng: Generator) -> Sample:
    """As a sensor of lower resolution, with holes."""
    if rng.random() > 0.35:
        return sample
    waves = np.sin(sample.xyz @ rng.normal(0, 9, (3, 3)).astype(np.float32)) @ np.ones(3, np.float32)
    measured = rng.random(len(sample), np.float32) < rng.uniform(0.25, 1)
    outside_holes = waves < rng.uniform(1.2, 3)
    return sample[measured & outside_holes]


def warp(sample: Sample, rng: Generator) -> Sample:
    """Bends space gently, and adds a sensor's noise."""
    xyz = sample.xyz.copy()
    for frequency, amplitude in ((2.0, 0.025), (8.0, 0.005)):
        phase = sample.xyz @ rng.normal(0, frequency, (3, 3)).astype(np.float32) + np.float32(rng.uniform(0, 6))
        xyz += np.sin(phase) @ (rng.normal(0, amplitude * rng.random(), (3, 3)) * [1, 1, 0.4]).astype(np.float32)
    if rng.random() < 0.25:
        xyz += (rng.random(xyz.shape, np.float32) - 0.5) * rng.uniform(0, 0.025)
    return replace(sample, xyz=xyz)


def pose(sample: Sample, rng: Generator, along_walls: float = 0.7) -> Sample:
    """Turns, mirrors, stretches and tilts. Mostly the walls stay along the axes, as in a gravity-aligned frame."""
    yaw = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.04) if rng.random() < along_walls else rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [*rng.normal(0, 0.008, 2), 1]])
    stretch = rng.uniform((0.85, 0.85, 0.92), (1.17, 1.17, 1.09)) * [rng.choice([-1, 1]), 1, 1]
    floor_unseen = (sample.xyz[:, 2] < 0.05).mean() < 0.01  # then its height is only guessed at run time
    lift = rng.normal(0, 0.15 if floor_unseen or rng.random() < 0.05 else 0.02)
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = turn * stretch
    matrix[:3, 3] = [*rng.uniform(0, 3, 2), lift] - matrix[:3, :3] @ (sample.xyz[::64].mean(0) * [1, 1, 0])
    return sample.moved(matrix)


def any_heading(sample: Sample, rng: Generator) -> Sample:
    return pose(sample, rng, along_walls=0)


def wrong_floor(sample: Sample, rng: Generator) -> Sample:
    """As when the floor is unknown, or a table top or a reflection was taken for it."""
    if rng.random() > 0.1:
        return sample
    lift = rng.uniform(-0.8, 1.2) if rng.random() < 0.85 else rng.uniform(1.2, 3)
    return sample.moved(planar_pose(z=lift))


def partly_colored(sample: Sample, rng: Generator) -> Sample:
    """A color camera sees less than its depth camera, and drivers paint the rest gray or black."""
    if sample.rgb is None or rng.random() > 0.07:
        return sample
    along = sample.xyz @ rng.normal(0, (1, 1, 0.5)).astype(np.float32)
    low, high = np.quantile(along[::16], [rng.uniform(0, 0.3), rng.uniform(0.7, 1)])
    outside = (along < low) | (along > high)
    return replace(sample, rgb=np.where(outside[:, None], np.uint8(rng.choice([0, 128])), sample.rgb))


def recolor(sample: Sample, rng: Generator) -> Sample:
    """Another camera and light, or no colour at all."""
    if sample.rgb is None or rng.random() < 0.12:
        return replace(sample, rgb=None)
    gray = np.full((3, 3), 1 / 3)
    mix = gray + (np.eye(3) - gray) @ (rng.uniform(0.5, 1.4) * np.eye(3) + rng.normal(0, 0.15, (3, 3)))
    mix *= rng.uniform(0.7, 1.3) * np.exp(rng.normal(0, 0.06) * np.array([2, 0, -2]) + rng.normal(0, 0.02, 3))
    if rng.random() < 0.03:  # a monochrome camera
        mix = gray
    curve = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))).astype(np.float32)
    rgb = curve.take(sample.rgb) @ mix.astype(np.float32)
    return replace(sample, rgb=rgb.clip(0, 255).astype(np.uint8))


def overlay(first: Sample, second: Sample) -> Sample:
    """Two scenes in one place (Nekrasov et al., Mix3D), so that a few real rooms cannot be learnt by heart."""
    offset = int(max(first.instance.max(), *first.boxes, 0))
    instance = np.where(second.instance > 0, second.instance + offset, second.instance)
    boxes = {number + offset: box for number, box in second.boxes.items()}
    return Sample.joined([first, replace(second, instance=instance, boxes=boxes)])
