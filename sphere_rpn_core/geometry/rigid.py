"""Rigid transforms, as (4, 4) matrices."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from ..util.arrays import Array


def transform_points(matrix: Array, points: Array) -> Array:
    """(..., 3) points after the transform."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def pose_matrix(values: Iterable[float]) -> Array:
    """From a translation and a quaternion x y z w."""
    numbers = list(values)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(numbers[3:]).as_matrix()
    matrix[:3, 3] = numbers[:3]
    return matrix


def pose_values(matrix: Array) -> tuple[float, ...]:
    """The translation and the quaternion x y z w: the inverse of `pose_matrix`."""
    return (*matrix[:3, 3], *Rotation.from_matrix(matrix[:3, :3]).as_quat())


def yaw_rotation(yaw: float) -> Array:
    """The (3, 3) rotation by `yaw` radians about z."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def planar_pose(x: float = 0, y: float = 0, yaw: float = 0, z: float = 0) -> Array:
    """The pose of something upright."""
    matrix = np.eye(4)
    matrix[:3, :3] = yaw_rotation(yaw)
    matrix[:3, 3] = x, y, z
    return matrix
