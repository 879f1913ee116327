"""From the boxes that an object's locations predict, and the voxels seen of it, to its whole box and front."""

import numpy as np

from ..geometry.boxes import Box
from ..geometry.rigid import yaw_rotation
from ..util.arrays import Array
from . import boxes

_AGREEMENT = 0.3  # radii between two spheres' centers, at which one's say in the other's box has fallen to a third
_MIN_FRONT = 0.5  # length of the predicted front along a side's normal; it shrinks when the network is in doubt
_OUTLIERS = 0.01  # share of the voxels that may always lie beyond a side...
_TAIL = 0.1  # ...and the share that may where they trail off, as a stereo camera's smeared edges do...
_TAIL_LENGTH = 0.05  # ...for more than this many metres
_SEEN_SIDE = 0.15  # metres; voxels that come about this near to a predicted side are that side
_MAX_GAP_TO_FLOOR = 1.0  # metres; what is higher up stands on something else, such as the next storey


def pooled_boxes(spheres: Array, labels: Array, opinions: Array) -> Array:
    """(K, CHANNELS): the mean box of the locations that agree with each sphere (K, 4). See `Decoded.opinions`."""
    score, label, center, code = np.split(opinions, [1, 2, 5], axis=1)
    miss = np.square(spheres[:, None, :3] - center).sum(2) / np.square(_AGREEMENT * spheres[:, 3:])
    weight = np.exp(-miss) * (labels[:, None] == label.T) * np.square(score.clip(0)).T
    return np.asarray(weight @ code / weight.sum(1, keepdims=True).clip(1e-30))


def whole_object(code: Array, seen: Array) -> tuple[Box, Array | None]:
    """The box and the front, in the gravity-aligned frame, from a pooled box and the object's voxels (M, 3)."""
    center, size, yaw = boxes.decode(code)
    axes = yaw_rotation(yaw)
    seen_low, seen_high = _seen_extent(seen @ axes)
    low = _side(center @ axes - size / 2, seen_low, outwards=-1)
    high = _side(center @ axes + size / 2, seen_high, outwards=1)
    depth, width, height = high - low
    longer_first = (depth, width, height, yaw) if depth >= width else (width, depth, height, yaw + np.pi / 2)
    box = Box.upright(np.array([*axes @ (low + high) / 2, *longer_first]))
    return box, _front(code[boxes.FRONT], axes)


def down_to_floor(box: Box) -> Box:
    """An upright box in the gravity-aligned frame, with its bottom at zero."""
    top = box.center[2] + box.size[2] / 2
    if top <= 0 or top - box.size[2] > _MAX_GAP_TO_FLOOR:
        return box
    return Box(np.append(box.center[:2], top / 2), np.append(box.size[:2], top), box.rotation)


def _seen_extent(points: Array) -> tuple[Array, Array]:
    ordered = np.sort(points, axis=0)
    outliers = int(_OUTLIERS * len(points))
    tail = int(_TAIL * len(points))
    low = np.maximum(ordered[outliers], ordered[tail] - _TAIL_LENGTH)
    high = np.minimum(ordered[-1 - outliers], ordered[-1 - tail] + _TAIL_LENGTH)
    return low, high


def _side(predicted: Array, seen: Array, outwards: int) -> Array:
    """(3,) never inside what was seen. What is measured is more exact, so a side near it moves there."""
    hidden = (outwards * (predicted - seen)).clip(0)
    return np.asarray(seen + outwards * hidden * (1 - np.exp(-np.square(hidden / _SEEN_SIDE))))


def _front(predicted: Array, axes: Array) -> Array | None:
    """The normal of the side that the prediction points to."""
    along = predicted @ axes[:2, :2]
    axis = np.abs(along).argmax()
    return np.sign(along[axis]) * axes[:, axis] if abs(along[axis]) >= _MIN_FRONT else None
