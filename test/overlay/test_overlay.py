import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sphere_rpn_core import Box, DetectedObject, Detections
from sphere_rpn_core.classes import color_of
from sphere_rpn_core.cloud.gravity import GravityFrame
from sphere_rpn_core.overlay.draw import draw_overlay
from sphere_rpn_core.overlay.layout import place_names
from sphere_rpn_core.vision.picture import Picture, Pinhole

GREY = 100
CHAIR = np.array(color_of("chair"))
OPTICAL_TO_UPRIGHT = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def view(rotation=OPTICAL_TO_UPRIGHT, box_length=0.1):
    """A grey wall 3 m away, and a square chair 2 m away in rows 200 to 360 and columns 120 to 280."""
    rows, columns = np.indices((480, 640)).reshape(2, -1)
    on_chair = (rows >= 200) & (rows < 360) & (columns >= 120) & (columns < 280)
    depth = np.where(on_chair, 2.0, 3.0)
    xyz = np.column_stack([(columns - 319.5) / 500, (rows - 239.5) / 500, np.ones(len(rows))]) * depth[:, None]
    center = xyz[on_chair].mean(0)
    box = Box(center, np.array([box_length, 0.8, 0.8]), rotation.T)
    chair = DetectedObject(label="chair", score=0.9, center=center, radius=0.5, box=box, points=on_chair.sum())
    instance = np.where(on_chair, 0, -1)
    found = Detections([chair], instance, instance + 1, GravityFrame(rotation, np.zeros(3), False))
    return xyz.astype(np.float32), np.full((len(xyz), 3), GREY, np.uint8), found


def is_tinted(pixels):
    return pixels[..., 0].astype(int) - pixels[..., 2] > 40


@pytest.mark.parametrize("kept", [slice(None), slice(None, None, 7)], ids=["organized", "unorganized"])
def test_the_mask_the_box_and_the_name_lie_on_their_object(kept):
    xyz, rgb, found = view()
    found = Detections(found.objects, found.instance[kept], found.semantic[kept], found.gravity_frame)
    pixels = draw_overlay(xyz[kept], rgb[kept], found)
    assert pixels.shape[1] == 640
    assert is_tinted(pixels[215:345, 135:265]).all()
    assert is_tinted(pixels[280, 85:105]).any()  # the box's left side
    assert (pixels[180:198, 160:240] == CHAIR).all(2).mean() > 0.4  # the name's plate
    assert (pixels[:, 330:] == GREY).all()
    assert (rgb == GREY).all()


def test_the_cameras_own_picture_is_used_and_left_unchanged():
    xyz, rgb, found = view()
    picture = Picture(np.full((960, 1280, 3), 30, np.uint8), Pinhole(1000, 1000, 639.5, 479.5))
    pixels = draw_overlay(xyz, rgb, found, picture)
    assert is_tinted(pixels[420:700, 260:540]).all()
    assert (pixels[:, 660:] == 30).all()
    assert (picture.pixels == 30).all()


def test_a_camera_on_its_side_gives_an_upright_picture():
    pixels = draw_overlay(*view(rotation=np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]])))  # up is the image's right
    assert pixels.shape == (640, 480, 3)
    assert is_tinted(pixels[375:505, 215:345]).all()


def test_a_box_that_reaches_behind_the_camera_is_cut_there():
    pixels = draw_overlay(*view(box_length=6))
    assert is_tinted(pixels[:, :10]).any()
    assert (pixels[:150, 400:] == GREY).all()  # where its mirror image would be


def test_a_view_without_color_is_shaded_by_range_and_a_whole_room_has_no_picture():
    xyz, rgb, found = view()
    pixels = draw_overlay(xyz, None, found.keeping([]))
    assert pixels[280, 200, 0] > pixels[280, 440, 0] > 0
    xyz[::2] *= -1
    assert draw_overlay(xyz, rgb, found) is None


@given(st.lists(st.tuples(st.floats(-50, 700), st.floats(-50, 530), st.floats(40, 160)), max_size=7))
def test_names_cover_no_other_and_stay_on_the_picture(names):
    names = np.reshape(names, (-1, 3))
    sizes = np.column_stack([names[:, 2], np.full(len(names), 20)])
    centers = place_names(names[:, :2].clip(0, (640, 480)), sizes, (640, 480))
    overlaps = (np.abs(centers[:, None] - centers) < (sizes[:, None] + sizes) / 2 - 1e-6).all(2)
    assert overlaps.sum() == len(names)
    assert (np.abs(centers - (320, 240)) + sizes / 2 < np.array([320, 240]) + 1e-6).all()
