import json
import shutil
from html import escape
from io import BytesIO

import numpy as np
import pytest
import scenes
from PIL import Image
from rosbags import rosbag1, rosbag2

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS, Bag, decoded
from sphere_rpn_core.bags.typestores import DEFINITIONS, built, typestore
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.cloud.checks import valid_points
from sphere_rpn_core.cloud.pointcloud2 import from_message, message_fields
from sphere_rpn_core.messages import builders, topics
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.util.time import SECOND, nanoseconds

FRAMES = 4


def recording(first=0, topics=("/camera/points",)):
    for stamp in range((10 + first) * SECOND, (10 + first + FRAMES) * SECOND, SECOND):
        yield "/tf", TRANSFORMS, stamp, builders.transforms(stamp, [("odom", "eye", scenes.POSE)])
        for topic in topics:
            yield (
                topic,
                CLOUD,
                stamp + 1,
                message_fields(scenes.cloud_of(scenes.view())) | {"header": builders.header(stamp, "eye")},
            )


def write(path, form, content=None):
    if form.startswith("ros1"):
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        if form == "ros1 lz4":
            writer.set_compression(writer.CompressionFormat.LZ4)
        writer.chunk_threshold = 100_000
    else:
        writer = rosbag2.Writer(
            path, version=8, storage_plugin=rosbag2.StoragePlugin["MCAP" if "mcap" in form else "SQLITE3"]
        )
        if " " in form:
            writer.set_compression(rosbag2.CompressionMode[form.split()[1].upper()], rosbag2.CompressionFormat.ZSTD)
    ros1, connections = form.startswith("ros1"), {}
    with writer:
        for topic, kind, time, values in content or recording():
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore(ros1))
            data = typestore().serialize_cdr(built(kind, values), kind)
            writer.write(connections[topic], time, typestore().cdr_to_ros1(data, kind) if ros1 else data)
    return path


def replayed(cli, bag, out, *options):
    status, _, err = cli("replay", bag, "--out", out, *options)
    assert status == 0, err
    found = [decoded(raw).detections for raw in Bag(out).messages(["/sphere_rpn/detections"])]
    return [[(label, center) for label, _, center, _, _ in map(builders.read_detection, each)] for each in found], err


@pytest.fixture(scope="module")
def clean(detector):
    """What the pipeline finds in those frames when they come from no bag."""
    robot = SimulatedRobot(detector, rate=1)
    for _ in range(FRAMES):
        [frame] = robot.pipeline.process([robot.pose(scenes.view(), [("odom", "eye", scenes.POSE)], "eye")])
    return scenes.places(frame.found.objects)


@pytest.mark.parametrize(
    "form", ["mcap", "mcap storage", "sqlite", "sqlite file", "sqlite message", "ros1", "ros1 lz4"]
)
def test_every_kind_of_bag(cli, tmp_path, clean, form):
    frames, _ = replayed(cli, write(tmp_path / "in", form), tmp_path / "out")
    assert len(frames) == FRAMES
    scenes.assert_same(frames[-1], clean, within=0.005)
    assert len(json.loads((tmp_path / "out" / "objects.json").read_text())["objects"]) == 3


@pytest.mark.parametrize("form", ["mcap", "mcap storage", "sqlite", "ros1", "ros1 lz4"])
def test_a_bag_cut_short_is_read_as_far_as_it_goes(cli, tmp_path, clean, form):
    path = write(tmp_path / "in", form)
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    file = next(path.iterdir()) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    frames, err = replayed(cli, path, tmp_path / "out")
    assert len(frames) == 2
    assert "cut short" in err or "read up to there" in err
    scenes.assert_same(frames[-1], clean)


def test_a_split_bag_and_a_bare_file(cli, tmp_path):
    (tmp_path / "split").mkdir()
    for number, first in ((9, 0), (10, FRAMES)):
        shutil.move(
            next(write(tmp_path / f"part{number}", "mcap", recording(first)).glob("*.mcap")),
            tmp_path / "split" / f"bag_{number}.mcap",
        )
    times = [raw.time for raw in Bag(tmp_path / "split").messages(["/tf"])]
    assert (len(times), times) == (2 * FRAMES, sorted(times))
    assert len(replayed(cli, tmp_path / "split" / "bag_9.mcap", tmp_path / "out")[0]) == FRAMES


def test_the_output_is_a_whole_bag_the_same_every_time_and_never_overwritten_unasked(cli, tmp_path):
    bag, out = write(tmp_path / "in", "mcap"), tmp_path / "out"
    replayed(cli, bag, out, "--write", "all")
    first = (out / "bag.mcap").read_bytes()
    assert cli("replay", bag, "--out", out)[0] == cli("replay", bag, "--out", bag, "--overwrite")[0] == 2
    replayed(cli, bag, out, "--write", "all", "--overwrite")
    assert (out / "bag.mcap").read_bytes() == first
    assert sorted(path.name for path in out.iterdir()) == ["bag.mcap", "metadata.yaml", "objects.json", "report.html"]
    with rosbag2.Reader(out) as reader:
        assert set(reader.topics) == {
            "/tf",
            *(f"/sphere_rpn/{topic}" for topic in topics.TYPES if topic not in topics.LIVE_ONLY),
        }
        assert all(connection.msgdef.data for connection in reader.connections)


def test_the_output_is_small_unless_clouds_are_asked_for(cli, tmp_path):
    bag, out = write(tmp_path / "in", "mcap storage"), tmp_path / "out"
    replayed(cli, bag, out)
    assert (out / "bag.mcap").stat().st_size < (bag / "in.mcap").stat().st_size / 20
    assert (Bag(out).of_kind(CLOUD), Bag(out).topics["/tf"].messages) == ([], FRAMES)
    replayed(cli, bag, out, "--overwrite", "--write", "/sphere_rpn/detections, obstacles")
    assert set(Bag(out).topics) == {"/tf", "/sphere_rpn/detections", "/sphere_rpn/obstacles"}
    status, _, err = cli("replay", bag, "--out", out, "--overwrite", "--write", "marker")
    assert (status, "markers" in err, "not 'marker'" in err) == (2, True, True)


def test_clouds_and_transforms_in_separate_files(cli, tmp_path, clean):
    clouds = write(tmp_path / "clouds", "ros1", [each for each in recording() if each[1] == CLOUD])
    robot = write(tmp_path / "robot", "ros1", [each for each in recording() if each[1] != CLOUD])
    _, err = replayed(cli, clouds, tmp_path / "alone")
    assert "4 of 4 frames were not mapped: the bag has no transforms on /tf; if another file has them" in err
    status, _, err = cli("replay", clouds, robot, "--out", tmp_path / "both")
    assert (status, "not mapped" in err) == (0, False)
    assert len(json.loads((tmp_path / "both" / "objects.json").read_text())["objects"]) == len(clean)
    copied = [decoded(raw).transforms[0] for raw in Bag(tmp_path / "both").messages(["/tf"])]
    assert [(each.header.frame_id, each.transform.translation.z) for each in copied] == [("odom", 1.3)] * FRAMES


def test_frames_that_are_left_out_are_counted_by_cause(cli, tmp_path):
    content = list(recording())
    content[-1] = (*content[-1][:3], content[-1][3] | {"data": np.zeros(9, np.uint8)})
    options = "--set", "max_rate=0.6", "--set", "odom_frame=world"
    frames, err = replayed(cli, write(tmp_path / "in", "mcap", content), tmp_path / "out", *options)
    assert len(frames) == 2
    for note in (
        "1 of 4 frames was refused: the cloud's data is cut short",
        "1 of 4 frames was skipped: max_rate is 0.6 a second",
        "2 of 4 frames were not mapped: no transforms lead from 'eye' to 'world' or 'map'",
    ):
        assert note in err
        assert escape(note) in (tmp_path / "out" / "report.html").read_text()


def test_an_interrupted_bag_is_whole(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing_bag(tmp_path) as bag:
        bag.write(*next(recording()))
        raise KeyboardInterrupt
    with rosbag2.Reader(tmp_path) as reader:
        assert reader.message_count == 1


def test_several_cloud_topics_are_listed(cli, tmp_path):
    bag = write(tmp_path / "in", "mcap", recording(topics=("/left", "/right")))
    status, _, err = cli("replay", bag, "--out", tmp_path / "out")
    assert (status, "--topic: /left, /right" in err) == (2, True)
    assert len(replayed(cli, bag, tmp_path / "out", "--topic", "left", "--topic", "/right")[0]) == 2 * FRAMES


@pytest.mark.parametrize("compressed", [False, True])
def test_depth_and_color_images(cli, tmp_path, clean, compressed):
    camera, head = scenes.CAMERA, builders.header(SECOND, "eye_optical")
    size, focal = {"height": camera.height, "width": camera.width}, 1 / np.diff(camera.rays()[:2, 0])[0]
    depth = np.nan_to_num(scenes.view().xyz[:, 2] * 1000).round().astype(np.uint16).reshape(camera.height, -1)
    matrix = np.array([focal, 0, (camera.width - 1) / 2, 0, focal, (camera.height - 1) / 2, 0, 0, 1])
    content = [("/cam/depth/camera_info", "sensor_msgs/msg/CameraInfo", SECOND, {"header": head, "k": matrix, **size})]
    for name, encoding, pixels in (
        ("depth", "16UC1", depth),
        ("color", "rgb8", scenes.view().rgb.reshape(*depth.shape, 3)),
    ):
        if compressed:
            Image.fromarray(pixels).save(png := BytesIO(), "png")
            data = np.frombuffer(bytes(12 * (name == "depth")) + png.getvalue(), np.uint8)
            values = {"format": f"{encoding}; {'compressedDepth' if name == 'depth' else 'png'}", "data": data}
        else:
            values = {**size, "encoding": encoding, "step": pixels.strides[0], "data": pixels.ravel().view(np.uint8)}
        content.append(
            (
                f"/cam/{name}/image",
                f"sensor_msgs/msg/{'Compressed' * compressed}Image",
                SECOND,
                values | {"header": head},
            )
        )
    frames, err = replayed(cli, write(tmp_path / "in", "mcap", content), tmp_path / "out")
    scenes.assert_same(frames[0], clean, within=0.15)
    assert "not aligned" not in err


@pytest.mark.parametrize(
    ("name", "frames", "frame_id", "shape"),
    [
        ("jsk_watercan.bag", 1, "ground", (1, 13966)),
        ("moveit_perception_tutorial.bag", 1, "camera_rgb_optical_frame", (480, 640)),
        ("pointcloudset_test.mcap", 2, "os1_lidar", (64, 2048)),
    ],
)
def test_real_bags(cli, shared, tmp_path, name, frames, frame_id, shape):
    found, err = replayed(cli, shared / name, tmp_path, "--write", "detections,labeled_points")
    assert (len(found), "refused" in err) == (frames, False)
    bag = Bag(shared / name)
    sent = [decoded(raw) for raw in bag.messages(bag.of_kind(CLOUD))]
    labeled = [decoded(raw) for raw in Bag(tmp_path).messages(["/sphere_rpn/labeled_points"])]
    for before, after in zip(sent, labeled, strict=True):
        assert nanoseconds(after.header.stamp) == nanoseconds(before.header.stamp)
        assert (after.header.frame_id.lstrip("/"), after.height, after.width) == (frame_id, *shape)
        valid = valid_points(from_message(before).xyz)
        assert np.array_equal(from_message(after).xyz[valid], from_message(before).xyz[valid])
        assert np.array_equal(from_message(after).field("label").ravel() != 65535, valid)


def test_a_real_bag_in_an_archive(shared):
    bag = Bag(shared / "rosbag2_d435.tar.xz")
    stamps = [nanoseconds(decoded(raw).header.stamp) for raw in bag.messages(bag.of_kind(CLOUD))]
    assert (len(set(stamps)), stamps, bag.notes) == (263, sorted(stamps), [])


def test_definitions_are_those_on_the_wire():
    store = typestore()
    assert (
        store.hash_rihs01(topics.TYPES["detections"])
        == "RIHS01_793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"
    )
    assert store.hash_rihs01(TRANSFORMS) == "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"
    own = sorted(DEFINITIONS.glob("sphere_rpn_ros/msg/*.msg"))
    assert [path.read_text() for path in own] == [
        (DEFINITIONS.parents[2] / "msg" / path.name).read_text() for path in own
    ]
