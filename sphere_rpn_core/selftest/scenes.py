"""A camera's frames of a room built from boxes. They need neither the simulator's libraries nor any file."""

from typing import NamedTuple

import numpy as np

from ..classes import CLASSES
from ..data.sample import Sample
from ..detector import Request
from ..util.arrays import Array

_WIDTH = 640
_HEIGHT = 480
_FOCAL_LENGTH = 525.0  # pixels
_PITCH = 0.35  # radians below the horizon
_DEPTH_NOISE = 0.001  # of the depth
_COLOR_NOISE = 3.0  # of 255
_SHADES = np.array([0.8, 0.65, 1.0], np.float32)  # of the faces across x, y and z


class _Part(NamedTuple):
    low: tuple[float, float, float]  # metres
    high: tuple[float, float, float]


class _Piece(NamedTuple):
    label: str
    color: tuple[int, int, int]
    parts: list[_Part]


class View(NamedTuple):
    sample: Sample  # organized, in optical axes
    pose: Array  # (4, 4) into the room, where z is up and the floor at zero

    def request(self, scale: float = 1.0) -> Request:
        return Request(self.sample.xyz * np.float32(scale), self.sample.rgb, self.pose[2, :3], -self.pose[2, 3] * scale)


def two_views() -> tuple[View, View]:
    return _look((0.4, 2.3, 1.3), yaw=0.0), _look((1.2, 0.4, 1.1), yaw=0.75)


def _on_legs(x: float, y: float, depth: float, width: float, height: float) -> list[_Part]:
    corners = [(left, front) for left in (x, x + depth - 0.05) for front in (y, y + width - 0.05)]
    legs = [_Part((left, front, 0), (left + 0.05, front + 0.05, height)) for left, front in corners]
    return [*legs, _Part((x, y, height - 0.05), (x + depth, y + width, height))]


def _chair(x: float, y: float) -> _Piece:
    back = _Part((x + 0.41, y, 0.45), (x + 0.46, y + 0.46, 0.92))
    return _Piece("chair", (150, 95, 50), [*_on_legs(x, y, 0.46, 0.46, 0.46), back])


def _room() -> list[_Piece]:
    seat = _Part((4.1, 1.5, 0.05), (5.0, 3.5, 0.44))
    back = _Part((4.75, 1.5, 0.4), (5.0, 3.5, 0.86))
    arms = [_Part((4.1, y, 0.05), (5.0, y + 0.2, 0.62)) for y in (1.4, 3.4)]
    walls = [_Part((5.1, 0, 0), (5.2, 5, 2.6)), _Part((0, 5, 0), (5.2, 5.1, 2.6)), _Part((0, -0.1, 0), (5.2, 0, 2.6))]
    return [
        _Piece("floor", (170, 150, 120), [_Part((0, 0, -0.1), (5.2, 5, 0))]),
        _Piece("wall", (225, 222, 210), walls),
        _Piece("sofa", (70, 90, 140), [seat, back, *arms]),
        _Piece("table", (120, 80, 45), _on_legs(2.6, 3.1, 1.1, 0.8, 0.74)),
        _chair(2.3, 1.3),
        _chair(2.9, 2.1),
    ]


def _look(position: tuple[float, float, float], yaw: float) -> View:
    forward = np.array([np.cos(yaw) * np.cos(_PITCH), np.sin(yaw) * np.cos(_PITCH), -np.sin(_PITCH)])
    right = np.array([np.sin(yaw), -np.cos(yaw), 0])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, position])
    rows, columns = np.indices((_HEIGHT, _WIDTH)).reshape(2, -1)
    rays = np.stack([columns - (_WIDTH - 1) / 2, rows - (_HEIGHT - 1) / 2, np.full(len(rows), _FOCAL_LENGTH)])
    rays /= _FOCAL_LENGTH
    pieces = _room()
    depth, piece, axis = _cast(np.array(position), pose[:3, :3] @ rays, pieces)

    rng = np.random.default_rng(0)
    xyz = (rays * depth * rng.normal(1, _DEPTH_NOISE, len(depth))).T.astype(np.float32, order="C")
    colors = np.array([each.color for each in pieces])[piece] * _SHADES[axis, None]
    rgb = (colors + rng.normal(0, _COLOR_NOISE, (len(depth), 1))).clip(0, 255).astype(np.uint8)
    label = np.array([CLASSES.index(each.label) for each in pieces], np.uint8)[piece]
    instance = np.where(piece < 2, 0, piece)  # the floor and the walls come first
    return View(Sample(xyz, rgb, label, instance), pose)


def _cast(origin: Array, directions: Array, pieces: list[_Piece]) -> tuple[Array, Array, Array]:
    """For (3, N) rays: the depth, or NaN; the piece that is hit; and the axis that the hit face lies across."""
    inverse = (1 / directions).astype(np.float32)
    depth = np.full(directions.shape[1], np.inf, np.float32)
    piece = np.zeros(len(depth), np.int32)
    axis = np.zeros(len(depth), np.int32)
    for index, each in enumerate(pieces):
        for part in each.parts:
            low, high = ((corner - origin).astype(np.float32)[:, None] * inverse for corner in part)
            entries = np.minimum(low, high)
            entry = entries.max(0)
            hit = np.flatnonzero((entry > 0) & (entry < depth) & (entry <= np.maximum(low, high).min(0)))
            depth[hit] = entry[hit]
            piece[hit] = index
            axis[hit] = entries[:, hit].argmax(0)
    return np.where(np.isinf(depth), np.nan, depth), piece, axis
