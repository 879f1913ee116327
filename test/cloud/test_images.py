import struct
from types import SimpleNamespace

import cameras
import numpy as np
import pytest
from cameras import compressed, encoded, image
from hypothesis import given
from hypothesis import strategies as st

from sphere_rpn_core import InputError
from sphere_rpn_core.cloud.images import color_pixels, depth_pixels
from sphere_rpn_core.cloud.rvl import decode_rvl

MILLIMETERS = np.random.default_rng(0).integers(300, 9000, (12, 16)).astype(np.uint16)
MILLIMETERS[3:5, 2:9] = 0
METERS = np.where(MILLIMETERS > 0, MILLIMETERS / 1000, np.nan).astype(np.float32)
INVERSE = np.nan_to_num(10100 / METERS - 1009).round().astype(np.uint16)
QUANTIZATION = struct.pack("<iff", 0, 10100, -1009)
ORANGE = np.full((12, 16, 3), (200, 120, 40), np.uint8)
Y, U, V = 132, 81, 167  # the same, in the limited range of BT.601


def message(values):
    return SimpleNamespace(**{"is_bigendian": 0} | values)


def mosaic(order, dtype=np.uint8, gain=1):
    tile = np.array([ORANGE[0, 0, "rgb".index(letter)] for letter in order], dtype).reshape(2, 2)
    return np.tile(tile * dtype(gain), (6, 8))


DEPTHS = {
    "16UC1": image(MILLIMETERS, "16UC1"),
    "saturated holes": image(np.where(MILLIMETERS, MILLIMETERS, 65535).astype(np.uint16), "mono16"),
    "big-endian": image(MILLIMETERS.astype(">u2"), "16UC1") | {"is_bigendian": 1},
    "padded rows": image(np.pad(MILLIMETERS, ((0, 0), (0, 3))), "16UC1") | {"width": 16},
    "wrong step": image(MILLIMETERS, "16UC1") | {"step": 16},
    "32FC1": image(METERS, "32FC1"),
    "infinite holes": image(np.nan_to_num(METERS, nan=-np.inf), "32FC1"),
    "PNG": compressed(bytes(12) + encoded(MILLIMETERS, "PNG"), "16UC1; compressedDepth"),
    "plain PNG": compressed(encoded(MILLIMETERS, "PNG"), "16UC1; png compressed "),
    "TIFF": compressed(encoded(METERS, "TIFF"), "32FC1; tiff compressed "),
    "RVL": compressed(bytes(12) + cameras.rvl(MILLIMETERS), "16UC1; compressedDepth rvl"),
    "inverse PNG": compressed(QUANTIZATION + encoded(INVERSE, "PNG"), "32FC1; compressedDepth png"),
    "inverse RVL": compressed(QUANTIZATION + cameras.rvl(INVERSE), "32FC1; compressedDepth rvl"),
}
COLORS = {
    "rgb8": image(ORANGE, "rgb8"),
    "bgra8": image(np.dstack([ORANGE[..., ::-1], ORANGE[..., :1]]), "bgra8"),
    "rgb16": image(ORANGE * np.uint16(257), "rgb16"),
    "yuyv": image(np.tile(np.uint8([[Y, U], [Y, V]]), (12, 8, 1)), "yuv422_yuy2"),
    "uyvy": image(np.tile(np.uint8([[U, Y], [V, Y]]), (12, 8, 1)), "yuv422"),
    "nv21": image(np.r_[np.full((12, 16), Y), np.tile([V, U], (6, 8))].astype(np.uint8), "nv21") | {"height": 12},
    **{order: image(mosaic(order), f"bayer_{order}8") for order in ("rggb", "bggr", "gbrg", "grbg")},
    "Bayer of 12 bits": image(mosaic("grbg", np.uint16, 16), "bayer_grbg16"),
    "compressed Bayer": compressed(encoded(mosaic("rggb"), "PNG"), "bayer_rggb8; png compressed "),
    "JPEG": compressed(encoded(ORANGE, "JPEG"), "rgb8; jpeg compressed bgr8"),
}


@pytest.mark.parametrize("name", DEPTHS)
def test_depth_in_every_form(name):
    np.testing.assert_allclose(depth_pixels(message(DEPTHS[name])), METERS, atol=0.005 if "inverse" in name else 1e-6)


@pytest.mark.parametrize("name", COLORS)
def test_color_in_every_form(name):
    np.testing.assert_allclose(color_pixels(message(COLORS[name])).astype(int), ORANGE, atol=3)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (compressed(encoded(ORANGE[..., 0], "JPEG"), "16UC1; jpeg compressed "), "8-bit JPEG"),
        (compressed(encoded(ORANGE[..., 0], "PNG"), "png"), "8 bits"),
        (image(ORANGE, "rgb8"), "holds no distances"),
        (image(METERS * 1000, "32FC1"), "depth_unit"),
        (DEPTHS["16UC1"] | {"height": 13}, "cut short"),
        (DEPTHS["16UC1"] | {"width": 0}, "empty"),
        (DEPTHS["RVL"] | {"data": DEPTHS["RVL"]["data"][:-8]}, "cut short"),
        (DEPTHS["PNG"] | {"data": DEPTHS["PNG"]["data"][:5]}, "damaged"),
    ],
)
def test_depth_that_cannot_be_used_is_refused_with_the_cause(values, cause):
    with pytest.raises(InputError, match=cause):
        depth_pixels(message(values))


def test_yuv_of_the_full_range_keeps_its_shadows_and_highlights():
    gray = np.tile(np.arange(256, dtype=np.uint8), (2, 1))
    decoded = color_pixels(message(image(np.dstack([gray, np.full_like(gray, 128)]), "yuyv")))
    np.testing.assert_allclose(decoded[..., 1].astype(int), gray, atol=1)


def test_a_named_unit():
    np.testing.assert_allclose(depth_pixels(message(image(METERS * 1000, "32FC1")), 0.001), METERS, rtol=1e-6)
    np.testing.assert_allclose(depth_pixels(message(image(MILLIMETERS * 5, "16UC1")), 0.0002), METERS, rtol=1e-6)


@given(st.binary(max_size=80))
def test_any_bytes_are_an_rvl_image_or_refused(payload):
    try:
        assert decode_rvl(np.frombuffer(struct.pack("<II", 4, 3) + payload, np.uint8)).shape == (3, 4)
    except InputError as error:
        assert "damaged" in str(error)
