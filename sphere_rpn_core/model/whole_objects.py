"""From the boxes that an object's locations predict, and the voxels seen of it, to its whole box and front."""

import numpy as np

from ..geometry.boxes import Box, place_in_box
from ..util.arrays import Array
from ..util.jit import kernel
from ..util.quantiles import select
from . import boxes

_AGREEMENT = 0.3  # radii between two spheres' centers, at which one's say in the other's box has fallen to a third
_MIN_FRONT = 0.5  # length of the predicted front along a side's normal; it shrinks when the network is in doubt
_OUTLIERS = 0.01  # share of the voxels that may always lie beyond a side...
_TAIL = 0.1  # ...and the share that may where they trail off, as a stereo camera's smeared edges do...
_TAIL_LENGTH = 0.05  # ...for more than this many metres
_SEEN_SIDE = 0.15  # metres; voxels that come about this near to a predicted side are that side
_OVERREACH = 0.2  # of the predicted size, by which voxels may lie beyond a side; those farther out are a neighbor's...
_SMALLEST_SIZE = 0.5  # ...as if the size were at least this many metres
_ENOUGH_VOXELS = 400  # to find the sides by
_MAX_GAP_TO_FLOOR = 1.0  # metres; what is higher up stands on something else, such as the next storey


@kernel
def pooled_boxes(spheres: Array, labels: Array, opinions: Array) -> Array:
    """(K, CHANNELS): the mean box of the locations that agree with each sphere (K, 4). See `Decoded.opinions`."""
    codes = np.zeros((len(spheres), opinions.shape[1] - 5))
    for code, sphere, label in zip(codes, spheres, labels):  # noqa: B905 (Numba has no `strict`)
        total = 1e-30
        for opinion in opinions:
            if opinion[1] != label or opinion[0] <= 0:
                continue
            miss = (opinion[2] - sphere[0]) ** 2 + (opinion[3] - sphere[1]) ** 2 + (opinion[4] - sphere[2]) ** 2
            weight = np.exp(-miss / (_AGREEMENT * sphere[3]) ** 2) * opinion[0] ** 2
            total += weight
            for channel in range(len(code)):
                code[channel] += weight * opinion[5 + channel]
        code /= total
    return codes


def whole_object(code: Array, seen: Array) -> tuple[Box, Array | None]:
    """The box and the front, in the gravity-aligned frame, from a pooled box and the object's voxels (M, 3)."""
    box = Box.upright(_whole_box(code, seen))
    along = code[boxes.FRONT] @ box.rotation[:2, :2]
    side = int(abs(along[1]) > abs(along[0]))  # the one that the predicted front points to
    return box, np.sign(along[side]) * box.rotation[:, side] if abs(along[side]) >= _MIN_FRONT else None


def down_to_floor(box: Box) -> Box:
    """An upright box in the gravity-aligned frame, with its bottom at zero."""
    top = box.center[2] + box.size[2] / 2
    if top <= 0 or top - box.size[2] > _MAX_GAP_TO_FLOOR:
        return box
    return Box(np.append(box.center[:2], top / 2), np.append(box.size[:2], top), box.rotation)


@kernel
def _whole_box(code: Array, seen: Array) -> Array:
    """(7,) center, size and yaw, with the longer side first."""
    center, size, yaw = boxes.decode(code)
    cos, sin = np.cos(yaw), np.sin(yaw)
    places = _places_in_box(seen, center, size, yaw)
    high = np.array([_side(size[axis] / 2, places[axis].copy()) for axis in range(3)])
    low = np.array([-_side(size[axis] / 2, -places[axis]) for axis in range(3)])
    along, across, up = (low + high) / 2
    depth, width, height = high - low
    x = center[0] + cos * along - sin * across
    y = center[1] + sin * along + cos * across
    if depth < width:
        return np.array((x, y, center[2] + up, width, depth, height, yaw + np.pi / 2))
    return np.array((x, y, center[2] + up, depth, width, height, yaw))


@kernel
def _places_in_box(seen: Array, center: Array, size: Array, yaw: float) -> Array:
    """(3, N) along its axes, of those voxels that can belong to it. If most cannot, it is the box that is wrong."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    few = seen[:: len(seen) // _ENOUGH_VOXELS + 1]
    places = np.empty((3, len(few)))
    is_near = np.ones(len(few), np.bool_)
    for row, voxel in enumerate(few):
        for axis, place in enumerate(place_in_box(voxel, center, cos, sin)):
            places[axis, row] = place
            is_near[row] &= abs(place) < size[axis] / 2 + _OVERREACH * max(size[axis], _SMALLEST_SIZE)
    return places[:, is_near] if is_near.mean() > 0.5 else places


@kernel
def _side(predicted: float, places: Array) -> float:
    """The upper one along an axis; never inside what was seen. That is more exact, so a side near it moves there."""
    last = len(places) - 1
    tail = last - int(_TAIL * len(places))
    reach = select(places, tail) + _TAIL_LENGTH
    seen = min(reach, select(places[tail:], last - int(_OUTLIERS * len(places)) - tail))
    hidden = max(predicted - seen, 0)
    return float(seen + hidden * (1 - np.exp(-((hidden / _SEEN_SIDE) ** 2))))
