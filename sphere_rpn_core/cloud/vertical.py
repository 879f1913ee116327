"""The directions that could be up, from the normals of a room, and how usual each is for a cloud's axes."""

import numpy as np

from ..geometry.rigid import yaw_rotation
from ..util.arrays import Array
from ..util.jit import kernel
from .surfaces import Surfaces
from .surfels import least_direction
from .viewpoint import OPTICAL_COSINE

# Sines of the angles within which a surface counts as level or upright, step by step.
_FROM_AFAR = np.sin(np.radians([42, 35, 28, 20, 14, 10, 8]))
_FROM_NEARBY = np.sin(np.radians([18, 12, 8, 8]))
_HOLD = 0.01  # share of all surfaces' weight that keeps a direction where they leave it free
_YAW_STEP = np.radians(2)  # so that clouds that are nearly alike share one grid of voxels
_SEEDS = 12  # normals that are tried as the first axis

_CAMERA_GAZE = 0.7  # a longer mean ray is a camera's
_ALONG_AXIS_COSINE = 0.85
_OPTICAL_UP = np.array([0, -1.0, 0])

# Log-odds against each way of holding a sensor or of saving a scan, from the most usual one.
_ROLL_DEGREES = (0, 10, 35, 55, 80, 100, 125, 170, 180)
_ROLL_COSTS = (0, 0, 2, 7, 5, 5, 9, 6, 6)
_LIDAR_TILT_DEGREES = (0, 10, 45, 70, 110, 135, 170, 180)
_LIDAR_TILT_COSTS = (0, 0, 3, 7, 7, 6, 2, 2)
_WORLD_UPS = np.array([[0, 0, 1.0], [0, 1, 0], [0, 0, -1], [0, -1, 0]])
_WORLD_UP_COSTS = np.array([0, 1.5, 3, 3])
_WORLD_TILT_DEGREES = (0, 6, 20, 45, 60)
_WORLD_TILT_COSTS = (0, 0, 3, 4, 9)


def candidate_ups(surfaces: Surfaces, expected: Array | None = None) -> Array:
    """(6, 3): both senses of the three axes that most surfaces are parallel or square to.

    Where the surfaces leave a turn free, as a lone wall does, one of them is as near to `expected` as it can be.
    """
    normals, weights = _flat_normals(surfaces)
    usual = _usual_up(surfaces) if expected is None else expected
    seeds = normals[
        np.searchsorted(weights.cumsum(), (np.arange(_SEEDS) + 0.5) / _SEEDS * weights.sum())[: len(normals)]
    ]
    first, support = _settle(normals, weights, usual, _FROM_AFAR)
    if len(seeds):
        seed = seeds[(weights @ (np.abs(normals @ seeds.T) > 0.97)).argmax()]
        other, other_support = _settle(normals, weights, seed, _FROM_NEARBY)
        if other_support > support:
            first = other
    second, third, _ = _axes_about(normals, weights, first, usual)
    axes = np.array([first, *(_settle(normals, weights, axis, _FROM_NEARBY)[0] for axis in (second, third))])
    return np.concatenate([axes, -axes])


def refined_up(surfaces: Surfaces, up: Array) -> Array:
    """The direction within a few degrees of `up` that the surfaces agree on."""
    return np.asarray(_settle(*_flat_normals(surfaces), up, _FROM_NEARBY)[0])


def along_walls(surfaces: Surfaces, up: Array) -> Array:
    """(3, 3) whose rows are two level axes along the walls, and `up`."""
    ahead = surfaces.gaze if is_camera(surfaces) else np.eye(3)[0]
    rotation = _axes_about(*_flat_normals(surfaces), up, ahead)
    if not surfaces.has_sensor:  # a scan has no next frame to share its grid with
        return rotation
    x, y = rotation[:2, np.abs(rotation[0]).argmax()]  # the cloud's nearest axis, from which the turn is counted
    yaw = np.arctan(y / x)
    return np.asarray(yaw_rotation(_YAW_STEP * round(yaw / _YAW_STEP) - yaw) @ rotation)


def is_camera(surfaces: Surfaces) -> bool:
    return bool(surfaces.gaze @ surfaces.gaze > _CAMERA_GAZE**2)


def up_costs(surfaces: Surfaces, ups: Array) -> Array:
    """(U,) log-odds against each of `ups`, from the conventions for axes alone."""
    tilts = _degrees(ups @ _WORLD_UPS.T)
    as_world = (np.interp(tilts, _WORLD_TILT_DEGREES, _WORLD_TILT_COSTS) + _WORLD_UP_COSTS).min(1)
    if not surfaces.has_sensor:
        return np.asarray(as_world)
    is_moved = surfaces.origin.any()
    if not is_camera(surfaces):
        return np.asarray(np.minimum(as_world, np.interp(tilts[:, 0], _LIDAR_TILT_DEGREES, _LIDAR_TILT_COSTS)))

    gaze = surfaces.gaze / np.linalg.norm(surfaces.gaze)
    usual = _usual_up(surfaces)
    top = usual - (usual @ gaze) * gaze
    level = np.sqrt(np.maximum(1 - (ups @ gaze) ** 2, 1e-9))  # a camera that looks straight down has no roll
    roll = _degrees(ups @ top / (level * np.linalg.norm(top)))
    as_camera = np.interp(roll, _ROLL_DEGREES, _ROLL_COSTS) * np.minimum(0.5 + level, 1)
    in_camera_axes = gaze[2] > OPTICAL_COSINE or max(gaze[0], -gaze[2]) > _ALONG_AXIS_COSINE
    return np.asarray(as_camera if in_camera_axes and not is_moved else np.minimum(as_camera, as_world))


def _usual_up(surfaces: Surfaces) -> Array:
    """y is down where a camera looks along z, y is up where it looks along -z, and else z is up."""
    along_z = surfaces.gaze[2] / (np.linalg.norm(surfaces.gaze) + 1e-9)
    if is_camera(surfaces) and not -_ALONG_AXIS_COSINE < along_z < OPTICAL_COSINE:
        return np.asarray(np.sign(along_z) * _OPTICAL_UP)
    return np.array([0.0, 0.0, 1.0])


def _degrees(cosines: Array) -> Array:
    return np.asarray(np.degrees(np.arccos(np.clip(cosines, -1, 1))))


def _flat_normals(surfaces: Surfaces) -> tuple[Array, Array]:
    normals = surfaces.surfels.normal
    flat = np.flatnonzero(np.einsum("ij,ij->i", normals, normals))
    return normals[flat], np.sqrt(surfaces.surfels.points[flat])


def _axes_about(normals: Array, weights: Array, axis: Array, ahead: Array) -> Array:
    """(3, 3) rotation with `axis` last. Its first row is the surfaces' own axis that is nearest to `ahead`."""
    first: Array = ahead - (ahead @ axis) * axis
    if first @ first < 0.01:
        other = np.eye(3)[np.abs(axis).argmin()]
        first = other - (other @ axis) * axis
    first /= np.linalg.norm(first)
    x, y, z = axis
    second = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ first
    turns = np.square(np.square(normals @ first + 1j * (normals @ second)))  # alike for all four walls of a room
    hold = _HOLD * weights.sum()
    rough = np.exp(1j * np.angle(weights @ turns + hold))
    agreement = np.square(np.square(np.maximum((turns / rough).real, 0)))
    yaw = np.angle((weights * agreement**2) @ turns + _HOLD * hold) / 4
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([cos * first + sin * second, cos * second - sin * first, axis])


@kernel
def _settle(normals: Array, weights: Array, start: Array, sines: Array) -> tuple[Array, float]:
    """The direction near `start` that most normals are parallel or square to, and their weight."""
    u, v, w = start[0], start[1], start[2]
    hold = 1e-3
    for row in range(len(weights)):
        hold += _HOLD * weights[row]
    support = 0.0
    for sine in sines:
        # A parallel normal n adds I - n n' to the cost's matrix, a square one n n'; `start` counts as a parallel one.
        xx, yy, zz = -hold * u * u, -hold * v * v, -hold * w * w
        xy, xz, yz = -hold * u * v, -hold * u * w, -hold * v * w
        identity = 1.001 * hold
        support = 0.0
        for row in range(len(normals)):
            x, y, z = normals[row, 0], normals[row, 1], normals[row, 2]
            squared = (x * u + y * v + z * w) ** 2
            square = weights[row] * max(1 - squared / sine**2, 0.0) ** 2
            parallel = weights[row] * max(1 - (1 - squared) / sine**2, 0.0) ** 2
            support += square + parallel
            identity += parallel
            weight = square - parallel
            xx, yy, zz = xx + weight * x * x, yy + weight * y * y, zz + weight * z * z
            xy, xz, yz = xy + weight * x * y, xz + weight * x * z, yz + weight * y * z
        u, v, w = least_direction((xx + identity, yy + identity, zz + identity, xy, xz, yz), u, v, w)
    direction = np.empty(3)
    direction[0], direction[1], direction[2] = u, v, w
    return direction, support
