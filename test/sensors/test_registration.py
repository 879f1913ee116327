"""A red board before a wall whose color says where it is, seen by two cameras side by side."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from sphere_rpn_core.cloud.depth_image import back_project
from sphere_rpn_core.cloud.lens import Lens
from sphere_rpn_core.sensors.registration import UNSEEN, register

BOARD = 1.0  # metres away
WALL = 3.0
BASELINE = 0.1
WIDE = Lens(160, 120, 90, 90, 79.5, 59.5)
NARROW = Lens(1280, 720, 1000, 1000, 640, 360)
DISTORTIONS = {
    "none": {},
    "barrel": {"distortion": (-0.1, 0.02, 0.002, -0.003, *[0] * 8)},
    "rational": {"distortion": (0.6, 0.1, 0, 0, 0, 0.5, 0.08, 0, *[0] * 4)},
    "fisheye": {"distortion": (0.05, -0.01, 0, 0), "is_fisheye": True},
}


def color_at(points):
    colors = np.c_[np.zeros(len(points)), 128 + 25 * points[:, :2]]
    return np.where(points[:, 2:] < 2, [255, 0, 0], colors).round().astype(np.uint8)


def seen_by(lens, x):
    """The point in each pixel of a camera at (x, 0, 0), by OpenCV's own model of the lens."""
    pixels = np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), -1).reshape(1, -1, 2).astype(float)
    undistort = cv2.fisheye.undistortPoints if lens.is_fisheye else cv2.undistortPoints
    rays = undistort(pixels, lens.matrix, np.array(lens.distortion or [0.0] * 4)).reshape(-1, 2)
    rays = np.c_[rays, np.ones(len(rays))]
    on_board = (np.abs(rays[:, :2] * BOARD + (x, 0)) < 0.2).all(1)
    return rays * np.where(on_board, BOARD, WALL)[:, None] + (x, 0, 0)


@pytest.mark.parametrize("name", DISTORTIONS)
def test_every_point_is_kept_and_gets_its_own_color_or_none(name):
    depth_lens = replace(WIDE, **DISTORTIONS[name])
    color_lens = replace(NARROW if name == "barrel" else NARROW.resized(320, 180), **DISTORTIONS[name])
    points = seen_by(depth_lens, 0)
    color = color_at(seen_by(color_lens, BASELINE)).reshape(color_lens.height, color_lens.width, 3)
    to_color = np.eye(4)
    to_color[0, 3] = -BASELINE

    xyz = back_project(points[:, 2].reshape(depth_lens.height, depth_lens.width), depth_lens)
    rgb, picture = register(xyz, depth_lens, color, color_lens, to_color)

    np.testing.assert_allclose(xyz, points, atol=0.005)
    is_unseen = (rgb == UNSEEN).all(1)
    is_right = np.abs(rgb.astype(int) - color_at(points)).max(1) <= 2
    assert (is_right | is_unseen).mean() > 0.997  # the rest lie on the board's outline
    at_board = (points[:, :2] - (BASELINE, 0)) / WALL * BOARD + (BASELINE, 0)
    is_hidden = (points[:, 2] == WALL) & (np.abs(at_board) < 0.19).all(1)
    assert is_hidden.sum() > 100
    assert is_unseen[is_hidden].all()
    in_view = (np.abs(points[:, :2] / points[:, 2:]) < (0.5, 0.3)).all(1) & ~is_hidden
    assert is_right[in_view].mean() > 0.96
    assert picture.pixels.shape[1] <= 640
    columns, rows = picture.project(points[is_right]).round().astype(int).T
    assert np.abs(picture.pixels[rows, columns].astype(int) - rgb[is_right]).mean() < 0.1


def test_a_floor_seen_at_a_glancing_angle_does_not_hide_itself():
    slopes = (np.arange(WIDE.height) - WIDE.cy) / WIDE.fy
    depth = np.repeat(np.where(slopes > 0.01, 0.15 / slopes, np.nan)[:, None], WIDE.width, 1)
    to_color = np.eye(4)
    to_color[0, 3] = 0.06
    rgb, _ = register(back_project(depth, WIDE), WIDE, np.full((120, 160, 3), 9, np.uint8), WIDE, to_color)
    assert (rgb.reshape(120, 160, 3)[62:, :130] == 9).all()
