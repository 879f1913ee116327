"""Recordings as recorders really leave them. Each must give its messages, in the order of their times."""

import tarfile

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag2

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS, Bag
from sphere_rpn_core.bags.typestores import typestore
from sphere_rpn_core.errors import InputError
from sphere_rpn_core.util.time import SECOND

KINDS = {"/tf": TRANSFORMS, "/points": CLOUD}
RNG = np.random.default_rng(0)
MESSAGES = [(topic, step * SECOND + late, RNG.bytes(30_000)) for step in range(60) for late, topic in enumerate(KINDS)]
TRANSFORMS_ONLY = MESSAGES[::2]
CLOUDS_ONLY = MESSAGES[1::2]


def write_rosbag2(folder, messages=MESSAGES, storage="MCAP", compression="NONE"):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        topics = {topic for topic, _, _ in messages}
        connections = {topic: writer.add_connection(topic, KINDS[topic], typestore=typestore()) for topic in topics}
        for topic, time, data in messages:
            writer.write(connections[topic], time, data)
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")


def write_mcap(path, messages, **options):
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=100_000, **options)
        writer.start()
        channels = {
            topic: writer.register_channel(topic, "cdr", writer.register_schema(kind, "ros2msg", b""))
            for topic, kind in KINDS.items()
        }
        for topic, time, data in messages:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def read(*paths):
    bag = Bag(*paths)
    return [(raw.topic, raw.time, bytes(raw.data)) for raw in bag.messages(KINDS)], bag.notes


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
def test_a_compressed_bag_without_its_metadata_or_its_end(tmp_path, storage, compression):
    file = write_rosbag2(tmp_path / "bag", MESSAGES, storage, compression)
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert read(tmp_path / "bag") == read(file) == (MESSAGES, [])
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    messages, notes = read(tmp_path / "bag")
    assert messages == MESSAGES[: len(messages)]
    assert len(messages) > len(MESSAGES) / 2
    assert [note.startswith(f"{file} is ") and "Error" not in note for note in notes] == [True]


def test_a_file_whose_compression_was_interrupted_is_read_once(tmp_path):
    file = write_rosbag2(tmp_path / "bag")
    file.with_name(f"{file.name}.zstd").write_bytes(b"\x28\xb5\x2f\xfd")
    assert read(tmp_path / "bag") == (MESSAGES, [])


@pytest.mark.parametrize("form", ["indexed", "without chunks", "without its end"])
def test_an_mcap_that_was_written_topic_by_topic(tmp_path, form):
    path = write_mcap(tmp_path / "a.mcap", CLOUDS_ONLY + TRANSFORMS_ONLY, use_chunking=form != "without chunks")
    if form == "without its end":
        path.write_bytes(path.read_bytes()[:-100])
    messages, notes = read(path)
    assert (messages, len(notes)) == (MESSAGES, form == "without its end")


def test_parts_that_were_recorded_side_by_side(tmp_path):
    files = [
        write_rosbag2(tmp_path / "run" / "camera_9", CLOUDS_ONLY[:20]),
        write_rosbag2(tmp_path / "run" / "camera_10", CLOUDS_ONLY[20:], "SQLITE3"),
        write_rosbag2(tmp_path / "run" / "robot_1", TRANSFORMS_ONLY[:35]),
        write_rosbag2(tmp_path / "run" / "robot_2", TRANSFORMS_ONLY[35:]),
    ]
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.add(tmp_path / "run", "run")
    assert read(*files) == read(tmp_path / "run") == read(tmp_path / "run.tar") == (MESSAGES, [])


def test_the_parts_of_a_split_bag_stay_in_order_when_the_clock_restarts(tmp_path):
    write_mcap(tmp_path / "a_0.mcap", MESSAGES)
    write_mcap(tmp_path / "a_1.mcap", MESSAGES[:10])
    assert read(tmp_path)[0] == MESSAGES + MESSAGES[:10]


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd", "a.tar.gz", "a.ply"])
def test_what_is_no_bag_is_named(tmp_path, name):
    (tmp_path / name).write_text("hello" * 99)
    with pytest.raises(InputError, match=rf"{name} is (not a bag|damaged or cut short)"):
        Bag(tmp_path / name)
