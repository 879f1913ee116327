import pytest

from sphere_rpn_core.sensors.camera_topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ImageTopics

REALSENSE = "depth/image_rect_raw depth/camera_info color/image_raw color/camera_info"
ALIGNED = "aligned_depth_to_color/image_raw aligned_depth_to_color/camera_info color/image_raw color/camera_info"
INFRARED = "infra1/image_rect_raw infra1/camera_info aligned_depth_to_infra1/image_raw"
# The right choice (depth, its info, color, its info), and the driver's other topics.
DRIVERS = {
    "/camera/camera": (REALSENSE, f"{ALIGNED} {INFRARED}"),
    "/only_aligned": (ALIGNED, ""),
    "/orbbec": ("depth/image_raw depth/camera_info color/image_raw color/camera_info", "left_ir/image_raw"),
    "/oak": ("stereo/image_raw stereo/camera_info rgb/image_rect rgb/camera_info", "rgb/image_raw left/image_raw"),
    "/oakd/rgb/preview": ("depth camera_info image_raw camera_info", ""),
    "/zed/zed_node": (
        "depth/depth_registered depth/camera_info rgb/image_rect_color rgb/camera_info",
        "rgb_raw/image_raw_color rgb_raw/camera_info rgb_gray/image_rect_gray left/image_rect_color left/camera_info "
        "stereo/image_rect_color stereo_raw/image_raw_color confidence/confidence_map",
    ),
    "/zed5": (
        "depth/depth_registered depth/camera_info rgb/color/rect/image rgb/color/rect/camera_info",
        "stereo/color/rect/image",
    ),
    "/rgbd_camera": ("depth_image camera_info image camera_info", ""),
    "/depth_camera": ("depth/image_raw depth/camera_info image_raw camera_info", ""),
    "/openni": (
        "depth/image depth/camera_info rgb/image_rect_color rgb/camera_info",
        "depth_raw/image depth_registered/image_raw rgb/image_raw rgb/image_mono ir/image ir/camera_info",
    ),
    "/k4a": (
        "depth/image_raw depth/camera_info rgb/image_raw rgb/camera_info",
        "depth_to_rgb/image_raw depth_to_rgb/camera_info rgb_to_depth/image_raw rgb_to_depth/camera_info",
    ),
    "/kinect2/qhd": ("image_depth_rect camera_info image_color_rect camera_info", "image_color image_mono"),
    "/isaac": ("depth camera_info rgb camera_info", "semantic_segmentation"),
    "/stereo_pair": ("depth/image depth/camera_info left/image_rect left/camera_info", "right/image_rect"),
    "/left_camera": ("depth/image depth/camera_info image_raw camera_info", ""),
    "/device_0": (
        "sensor_0/Depth_0/image/data sensor_0/Depth_0/info/camera_info "
        "sensor_1/Color_0/image/data sensor_1/Color_0/info/camera_info",
        "sensor_0/Infrared_1/image/data sensor_0/Infrared_1/info/camera_info",
    ),
}


def under(prefix, names):
    return [f"{prefix}/{name}" for name in names.split()]


def offered(topics, transports=("", "/compressed", "/compressedDepth", "/zstd"), transforms=True):
    types = {"/tf_static": "tf2_msgs/msg/TFMessage"} if transforms else {}
    for topic in topics:
        if topic.endswith("camera_info"):
            types[topic] = CAMERA_INFO
        else:
            types |= {topic + end: COMPRESSED_IMAGE if end else IMAGE for end in transports}
    return ImageTopics(types)


def chosen(images):
    return [list(images.complete(depths[0])[:4]) for depths in images.cameras()]


@pytest.mark.parametrize("prefix", DRIVERS)
def test_the_usual_names(prefix):
    right, others = DRIVERS[prefix]
    topics = [*under(prefix, f"{right} {others}"), "/sphere_rpn/overlay", "/usb_cam/image_raw"]
    assert chosen(offered(topics)) == [under(prefix, right)]


def test_all_of_them_at_once():
    topics = [topic for prefix, names in DRIVERS.items() for topic in under(prefix, " ".join(names))]
    assert sorted(chosen(offered(topics))) == sorted(under(prefix, right) for prefix, (right, _) in DRIVERS.items())


def test_without_transforms_aligned_depth_comes_first():
    assert chosen(offered(under("", f"{REALSENSE} {ALIGNED}"), transforms=False)) == [under("", ALIGNED)]


def test_compressed_topics_stand_in_for_raw_ones():
    images = offered(under("", REALSENSE), transports=("/compressed", "/compressedDepth"))
    topics = images.complete("/depth/image_rect_raw")
    assert (topics.depth, topics.color) == ("/depth/image_rect_raw/compressedDepth", "/color/image_raw/compressed")


def test_a_camera_without_color_does_not_take_another_cameras():
    images = offered([*under("/cam1", REALSENSE), "/cam2/depth/image_rect_raw"])
    assert images.complete("/cam2/depth/image_rect_raw")[1:4] == ("", "", "")
