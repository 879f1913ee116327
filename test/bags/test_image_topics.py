"""Each form of a camera's recording gives the frames of its clean twin."""

import struct
from dataclasses import replace

import cameras
import numpy as np
import pytest
import scenes
from cameras import LENS, colors, image, info, millimeters
from rosbags import rosbag1

from sphere_rpn_core import InputError
from sphere_rpn_core.bags.reader import TRANSFORMS, Bag, decoded
from sphere_rpn_core.bags.sources import choose_source
from sphere_rpn_core.bags.typestores import built, typestore
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.geometry.rigid import planar_pose, transform_points
from sphere_rpn_core.messages import builders
from sphere_rpn_core.sensors.parameters import SensorParameters
from sphere_rpn_core.sensors.tf_buffer import TransformBuffer
from sphere_rpn_core.util.time import SECOND

DEPTH = "/cam/depth/image_raw"
COLOR = "/cam/color/image_raw"
INFO = "/cam/depth/camera_info"
MILLISECOND = SECOND // 1000


def camera(**changes):
    """A change is a message, or a topic and a message."""
    parts = {"depth": (DEPTH, image(millimeters(), "16UC1")), "color": (COLOR, image(colors(), "rgb8"))}
    parts["info"] = (INFO, info())
    for name, change in changes.items():
        parts[name] = change if isinstance(change, tuple) else (parts[name][0], change)
    return [(topic, SECOND, message) for topic, message in parts.values()]


def write(path, content, links=()):
    with writing_bag(path) as bag:
        if links:
            bag.write("/tf_static", TRANSFORMS, 0, builders.transforms(0, links))
        for topic, stamp, message in content:
            bag.write(topic, cameras.kind_of(message), stamp, {"header": builders.header(stamp, "eye")} | message)
    return path


def frames_of(path, **params):
    bag = Bag(path)
    source = choose_source(bag, [], SensorParameters(**params))
    transforms = TransformBuffer()
    for raw in bag.messages(["/tf_static"]):
        transforms.read(decoded(raw), static=True)
    frames = [frame for raw in (*bag.messages(source.topics), None) for frame in source.frames(raw, transforms)]
    return frames, bag.notes


def assert_clean(frame, part=np.s_[:, :]):
    shape = (LENS.height, LENS.width, 3)
    np.testing.assert_allclose(frame.cloud.xyz, scenes.view().xyz.reshape(shape)[part].reshape(-1, 3), atol=0.001)
    np.testing.assert_array_equal(frame.cloud.rgb, colors()[part].reshape(-1, 3))
    np.testing.assert_array_equal(frame.picture.pixels, colors()[part])


def in_frame(name, message):
    return message | {"header": builders.header(SECOND, name)}


SAME = {
    "clean": dict,
    "color under a plain name": lambda: {"color": ("/cam/image", image(colors(), "rgb8"))},
    "intrinsics only in P": lambda: {"info": info(k=np.zeros(9))},
    "intrinsics only in K": lambda: {"info": info(p=np.zeros(12))},
    "rectified, with the raw image's K and D": lambda: {
        "depth": ("/cam/depth/image_rect", image(millimeters(), "16UC1")),
        "info": info(replace(LENS, fx=200, distortion=(0.3, 0, 0, 0, 0)), p=info()["p"]),
    },
    "calibrated at another size": lambda: {"info": info(LENS.resized(480, 360))},
    "another frame with the same lens": lambda: {
        "color": in_frame("Color", image(colors(), "rgb8")),
        "color_info": ("/cam/color/camera_info", info()),
    },
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_frame(tmp_path, name):
    (frame,), notes = frames_of(write(tmp_path, camera(**SAME[name]())))
    assert_clean(frame)
    assert notes == []


@pytest.mark.parametrize("binning", [0, 2])
def test_a_crop_and_binning(tmp_path, binning):
    part = np.s_[40 : 180 : binning or 1, 30 : 190 : binning or 1]
    roi = {"x_offset": 30, "y_offset": 40, "width": 160, "height": 140}
    content = camera(
        depth=image(millimeters()[part], "16UC1"),
        color=image(colors()[part], "rgb8"),
        info=info(roi=roi, binning_x=binning, binning_y=binning),
    )
    assert_clean(frames_of(write(tmp_path, content))[0][0], part)


def test_another_images_camera_info_is_refused(tmp_path):
    (frame,), _ = frames_of(write(tmp_path, camera(info=info(width=1280, height=720))))
    with pytest.raises(InputError, match="240 x 180, and its camera info is for 1280 x 720"):
        len(frame.cloud)


def test_color_is_registered_through_the_transforms(tmp_path):
    upside_down = in_frame("color", image(colors()[::-1, ::-1], "rgb8"))
    content = camera(color=upside_down, color_info=("/cam/color/camera_info", info()))
    (frame,), _ = frames_of(write(tmp_path, content, [("eye", "color", planar_pose(yaw=np.pi))]))
    has_depth = millimeters().ravel() > 0
    np.testing.assert_array_equal(frame.cloud.rgb[has_depth], scenes.view().rgb[has_depth])


@pytest.mark.parametrize("is_body", [False, True])
def test_images_under_the_name_of_the_cameras_body(tmp_path, is_body):
    from_optical = scenes.camera_pose((0, 0, 0), 0, 0) if is_body else np.eye(4)
    mount = scenes.POSE @ np.linalg.inv(from_optical)
    (frame,), _ = frames_of(write(tmp_path, camera(), [("base_link", "eye", mount)]))
    in_room = transform_points(scenes.POSE, scenes.view().xyz)
    np.testing.assert_allclose(transform_points(mount, frame.cloud.xyz), in_room, atol=0.002)
    np.testing.assert_array_equal(frame.cloud.rgb, scenes.view().rgb)
    np.testing.assert_allclose(frame.picture.project(frame.cloud.xyz[[101 * 240 + 120]]), [[120, 101]], atol=0.01)


@pytest.mark.parametrize(
    ("color", "cause"),
    [
        (lambda: in_frame("elsewhere", image(colors(), "rgb8")), "has no camera info"),
        (lambda: image(colors()[:100], "rgb8"), "not aligned"),
        (lambda: cameras.compressed(b"noise", "jpeg"), "damaged"),
    ],
)
def test_bad_color_costs_only_the_color(tmp_path, color, cause):
    (frame,), notes = frames_of(write(tmp_path, camera(color=color())))
    assert (len(frame.cloud), frame.cloud.rgb, frame.picture) == (millimeters().size, None, None)
    assert cause in notes[0]


def test_each_depth_takes_the_nearest_color_and_none_that_is_stale(tmp_path):
    depth = image(millimeters(), "16UC1")
    content = [(DEPTH, time * MILLISECOND, depth) for time in (1000, 1033, 1066, 1100, 1600)]
    content += [(COLOR, time * MILLISECOND, image(colors() // 2 + time % 100, "rgb8")) for time in (1010, 1085, 1120)]
    content.append((INFO, 1040 * MILLISECOND, info()))
    frames, _ = frames_of(write(tmp_path, sorted(content, key=lambda item: item[1])))
    offsets = [frame.picture and (frame.picture.pixels - colors() // 2).max() for frame in frames]
    assert offsets == [10, 10, 85, 85, None]


@pytest.mark.parametrize("unit_after_pixels", [False, True])
def test_a_recording_of_the_realsense_sdk(tmp_path, unit_after_pixels):
    depth = "/device_0/sensor_0/Depth_0"
    color = "/device_0/sensor_1/Color_0"
    sensor_msgs = {
        f"{depth}/info/camera_info": info(),
        f"{color}/info/camera_info": info(),
        f"{color}/image/data": image(colors()[::-1, ::-1], "rgb8"),
        f"{depth}/image/data": image(millimeters() * 4, "mono16"),
    }
    content = [
        (f"{depth}/tf/0", "geometry_msgs/msg/Transform", {"rotation": {"w": 1}}),
        (f"{color}/tf/0", "geometry_msgs/msg/Transform", {"rotation": {"z": 1}}),
        ("/device_0/sensor_0/option/Depth Units/value", "std_msgs/msg/Float32", {"data": 0.00025}),
    ][: 2 if unit_after_pixels else 3]
    content += [(topic, cameras.kind_of(values), values) for topic, values in sensor_msgs.items()]
    with rosbag1.Writer(tmp_path / "sdk.bag") as writer:
        for time, (topic, kind, values) in enumerate(content, 1):
            data = bytes(typestore().cdr_to_ros1(typestore().serialize_cdr(built(kind, values), kind), kind))
            if unit_after_pixels and topic.endswith("data"):
                data += struct.pack("<f", 0.00025 if "Depth" in topic else 0)
            writer.write(writer.add_connection(topic, kind, typestore=typestore(True)), time, data)
    (frame,), notes = frames_of(tmp_path / "sdk.bag")
    np.testing.assert_allclose(frame.cloud.xyz, scenes.view().xyz, atol=0.001)
    has_depth = millimeters().ravel() > 0
    np.testing.assert_array_equal(frame.cloud.rgb[has_depth], scenes.view().rgb[has_depth])
    assert notes == []


def test_replay_names_the_cause_and_takes_a_unit_and_several_cameras(cli, tmp_path):
    content = camera(depth=image(millimeters().astype(np.float32), "32FC1"))
    bag = write(tmp_path / "in", content + [(topic.replace("cam/", "back/"), *rest) for topic, *rest in content])
    replay = ("replay", bag, "--out", tmp_path / "out", "--overwrite")
    assert "--depth: /back/depth/image_raw, /cam/depth/image_raw" in cli(*replay)[2]
    both = ("--depth", DEPTH, "--depth", "back/depth/image_raw")
    assert "--depth-unit" in cli(*replay, *both)[2]
    assert cli(*replay, *both, "--depth-unit", "mm")[0] == 0
    found = [decoded(raw).detections for raw in Bag(tmp_path / "out").messages(["/sphere_rpn/detections"])]
    assert len(found) == 2
    assert len(found[0]) == len(found[1]) > 0
