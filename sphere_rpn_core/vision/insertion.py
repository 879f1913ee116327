"""Adds the objects of taught classes to those that the spheres gave."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.spheres import bounding_sphere
from ..model.decode import Decoded
from ..util.arrays import Array
from .taught import THRESHOLD

_MAX_INSERTED = 30  # for each batch


class Insertion(NamedTuple):
    score: float
    label: int
    voxels: Array  # rows of the grid, all of one scan


def inserted(decoded: Decoded, insertions: Sequence[Insertion]) -> Decoded:
    """Each takes the place of its scan's weakest proposal. An object that loses voxels to one loses score with them.

    One below the threshold takes only voxels that are free or belong to something weaker, and renames none.
    """
    spheres, score, label, instance, semantic = (
        values.copy() for values in (decoded.spheres, decoded.score, decoded.label, decoded.instance, decoded.semantic)
    )
    taken = np.zeros(len(instance), bool)
    for new in sorted(insertions, key=lambda insertion: -insertion.score)[:_MAX_INSERTED]:
        scan = decoded.scan[new.voxels[0]]
        voxels = new.voxels[~taken[new.voxels]]
        if new.score < THRESHOLD:
            voxels = voxels[(instance[voxels] < 0) | (score[scan, instance[voxels]] < new.score)]
        slot = score[scan].argmin()
        if len(voxels) <= len(new.voxels) / 2 or score[scan, slot] >= new.score:
            continue
        in_scan = decoded.scan == scan
        held = np.bincount(instance[in_scan] + 1, minlength=score.shape[1] + 1)[1:]
        lost = np.bincount(instance[voxels] + 1, minlength=score.shape[1] + 1)[1:]
        score[scan] *= np.sqrt(1 - lost / held.clip(1))
        instance[in_scan & (instance == slot)] = -1

        instance[voxels] = slot
        taken[voxels] = True
        spheres[scan, slot] = bounding_sphere(decoded.position[voxels])
        score[scan, slot] = new.score
        label[scan, slot] = new.label
        if new.score >= THRESHOLD:
            semantic[voxels] = new.label
    return decoded._replace(spheres=spheres, score=score, label=label, instance=instance, semantic=semantic)
