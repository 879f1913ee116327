"""Mends the clouds of Gazebo's depth cameras, which have x forward although they carry the optical frame's name."""

from dataclasses import replace

import numpy as np

from ..cloud.checks import valid_points
from ..cloud.cloud import Cloud
from ..geometry.downsample import odd_stride
from .frame import Frame

_PROBES = 200  # points
_MIN_FORWARD_COSINE = 0.8  # of their mean direction with x; no optical camera sees that far to the side only


def in_optical_axes(frame: Frame) -> Frame:
    """With its points turned into the axes that its name and its transforms stand for, if they are not in them."""
    if frame.camera is not None or not frame.is_optical or not _looks_along_x(frame.cloud):
        return frame
    turned = Cloud(frame.cloud.records.copy())
    forward, left, up = frame.cloud.xyz.T
    for axis, values in {"x": -left, "y": -up, "z": forward}.items():
        column = turned.field(axis)
        assert column is not None
        column.flat[:] = values
    return replace(frame, cloud=turned)


def _looks_along_x(cloud: Cloud) -> bool:
    points = cloud.xyz[:: odd_stride(len(cloud), _PROBES)]
    points = points[valid_points(points)].astype(float)
    direction = (points / np.linalg.norm(points, axis=1, keepdims=True)).sum(0)
    return bool(direction[0] > _MIN_FORWARD_COSINE * np.linalg.norm(direction))
