import numpy as np
import pytest
import scenes
from scipy.spatial.transform import Rotation

from sphere_rpn_core.cloud.gravity import find_gravity_frame
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.vision.picture import filled, picture_of


def color_error(picture, xyz, rgb):
    """The median difference between the points' colours and those of the pixels that they fall in."""
    valid = np.isfinite(xyz[:, 0])
    height, width, _ = picture.pixels.shape
    column, row = picture.project(xyz[valid]).round().clip(0, [width - 1, height - 1]).astype(int).T
    return np.median(np.abs(picture.pixels[row, column].astype(int) - rgb[valid]))


def test_an_organized_cloud_gives_back_its_image_and_its_camera():
    view = scenes.view()
    picture = picture_of(view.xyz, view.rgb)
    assert np.array_equal(picture.pixels.reshape(-1, 3), view.rgb)
    focal = 120 / np.tan(np.radians(35))
    assert picture.camera == pytest.approx((focal, focal, 119.5, 89.5), abs=0.01)


def test_an_unorganized_cloud_gives_a_like_picture():
    view = scenes.view()
    shuffled = view[np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(view.xyz[:, 0])))]
    picture = picture_of(shuffled.xyz, shuffled.rgb)
    assert picture.pixels.shape[1] / picture.pixels.shape[0] == pytest.approx(4 / 3, abs=0.05)
    assert color_error(picture, view.xyz, view.rgb) <= 2


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_turned_camera_gives_the_upright_picture(quarter_turns):
    view = scenes.view()
    roll = Rotation.from_euler("z", -90 * quarter_turns, degrees=True).as_matrix().round()
    xyz, rgb = (np.rot90(values.reshape(180, 240, 3), quarter_turns).reshape(-1, 3) for values in (view.xyz, view.rgb))
    xyz = xyz @ roll.T
    picture = picture_of(xyz, rgb).upright(roll @ scenes.POSE[2, :3])
    assert np.array_equal(picture.pixels.reshape(-1, 3), view.rgb)
    assert color_error(picture, xyz, rgb) == 0


def test_a_view_in_a_fixed_frame_is_pictured_from_its_sensor():
    view = scenes.view()
    pose = scenes.camera_pose((30, -20, 1.3), 0.7, 0.35)
    xyz = transform_points(pose, view.xyz)
    picture = picture_of(xyz, view.rgb, find_gravity_frame(xyz, "z")._replace(sensor_origin=pose[:3, 3]))
    assert np.abs(picture.to_camera @ pose - np.eye(4)).max() < 0.08
    assert color_error(picture, xyz, view.rgb) <= 2


@pytest.mark.parametrize("shift", [(0, 0, 0), (-2.5, -2.5, -1), (12, 0, -1)])
def test_a_whole_room_has_no_picture(shift):
    scan = scenes.scan()
    assert picture_of(scan.xyz + np.float32(shift), scan.rgb) is None


def test_holes_take_the_nearest_color():
    pixels = np.zeros((5, 8, 3), np.uint8)
    pixels[:, 0] = 10
    pixels[:, -1] = 200
    assert filled(pixels, pixels[..., 0] > 0)[2, :, 0].tolist() == [10] * 4 + [200] * 4
