"""The messages of one storage file, in the order they were written. A file that is cut short raises where it ends."""

import bz2
import os
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from mcap import records as mcap
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2

from ..util.time import SECOND

_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"  # kinds of record in a ROS 1 bag
_DECOMPRESS = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}


class Raw(NamedTuple):
    topic: str
    kind: str  # package/msg/Name
    time: int  # when it was recorded, in nanoseconds
    data: bytes
    ros1: bool


def index_of(path: Path) -> Counter[tuple[str, str]] | None:
    """How many messages there are of each topic and type; None if the index is lost, as after a power loss."""
    counts: Counter[tuple[str, str]] = Counter()
    with suppress(Exception):  # whatever stops a library here, reading from the start may still work
        if path.suffix == ".mcap":
            with path.open("rb") as file:
                summary = make_reader(file).get_summary()
            if summary is None or summary.statistics is None:
                return None
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                counts[channel.topic, _kind(summary.schemas[channel.schema_id].name)] += count
        else:
            with _library_reader(path) as reader:
                for connection in reader.connections:
                    counts[connection.topic, _kind(connection.msgtype)] += connection.msgcount
        return counts
    return None


def messages_of(path: Path, topics: Collection[str] | None, indexed: bool) -> Iterator[Raw]:
    """Of `topics`, or of all."""
    if indexed and path.suffix != ".mcap":
        with _library_reader(path) as reader:
            ros1 = isinstance(reader, rosbag1.Reader)
            if wanted := [each for each in reader.connections if topics is None or each.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    yield Raw(connection.topic, _kind(connection.msgtype), time, data, ros1)
    else:
        from_start = {".mcap": _mcap, ".db3": _sqlite}.get(path.suffix, _ros1)
        yield from (raw for raw in from_start(path) if topics is None or raw.topic in topics)


def _library_reader(path: Path) -> rosbag1.Reader | rosbag2.Reader:
    return rosbag1.Reader(path) if path.suffix in (".bag", ".active") else rosbag2.Reader(path)


def _kind(name: str) -> str:
    package = name.partition("/")[0]
    kind = name.rpartition("/")[2]
    return "tf2_msgs/msg/TFMessage" if kind == "tfMessage" else f"{package}/msg/{kind}"


def _mcap(path: Path) -> Iterator[Raw]:
    schemas, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file).records:
            if isinstance(record, mcap.Schema):
                schemas[record.id] = _kind(record.name)
            elif isinstance(record, mcap.Channel):
                channels[record.id] = record
            elif isinstance(record, mcap.Message):
                channel = channels[record.channel_id]
                kind, ros1 = schemas.get(channel.schema_id, ""), channel.message_encoding == "ros1"
                yield Raw(channel.topic, kind, record.log_time, record.data, ros1)


def _sqlite(path: Path) -> Iterator[Raw]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file that is shorter than it says
        topics = {number: (name, kind) for number, name, kind in database.execute("SELECT id, name, type FROM topics")}
        # The table's upper pages are written last and may be lost, so its rows are asked for one by one.
        for number in range(1, 1 << 62):
            row = database.execute("SELECT topic_id, timestamp, data FROM messages WHERE id = ?", [number]).fetchone()
            if row is None:
                return
            yield Raw(*topics[row[0]], row[1], row[2], False)


def _ros1(path: Path) -> Iterator[Raw]:
    connections: dict[bytes, tuple[str, str]] = {}

    def read(file: BinaryIO) -> Iterator[Raw]:
        while file.read(1):
            file.seek(-1, os.SEEK_CUR)
            header = _ros1_fields(_sized(file))
            if header[b"op"] == _CHUNK and header[b"compression"] == b"none":
                file.read(4)
                continue  # its records follow in place, even if the chunk was never closed
            data = _sized(file)
            if header[b"op"] == _CHUNK:
                yield from read(BytesIO(_DECOMPRESS[header[b"compression"]](data)))
            elif header[b"op"] == _CONNECTION:
                connections[header[b"conn"]] = header[b"topic"].decode(), _kind(_ros1_fields(data)[b"type"].decode())
            elif header[b"op"] == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Raw(*connections[header[b"conn"]], seconds * SECOND + nanoseconds, data, True)

    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start like a ROS 1 bag")
        yield from read(file)


def _sized(file: BinaryIO) -> bytes:
    (size,) = struct.unpack("<I", file.read(4))
    data = file.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    fields = {}
    file = BytesIO(header)
    while file.tell() < len(header):
        name, _, value = _sized(file).partition(b"=")
        fields[name] = value
    return fields
