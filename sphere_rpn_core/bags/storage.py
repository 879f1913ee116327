"""The messages of one storage file, in the order they were written. A file that is cut short raises where it ends."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records as mcap
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_uint32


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
    package, kind = name.partition("/")[0], name.rpartition("/")[2]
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
    connections: dict[int, tuple[str, str]] = {}

    def read(file: BinaryIO) -> Iterator[Raw]:
        while file.read(1):
            file.seek(-1, os.SEEK_CUR)
            header = Header.read(file)
            operation, size = header.get_uint8("op"), read_uint32(file)
            if operation == RecordType.CHUNK and header["compression"] == b"none":
                continue  # its records follow in place, even if the chunk was never closed
            data = file.read(size)
            if len(data) < size:
                raise EOFError
            if operation == RecordType.CHUNK:
                yield from read(BytesIO(decompressors[header.get_string("compression")](data)))
            elif operation == RecordType.CONNECTION:
                fields = Header.read(BytesIO(size.to_bytes(4, "little") + data))
                connections[header.get_uint32("conn")] = header.get_string("topic"), _kind(fields.get_string("type"))
            elif operation == RecordType.MSGDATA:
                yield Raw(*connections[header.get_uint32("conn")], header.get_time("time"), data, True)

    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start like a ROS 1 bag")
        yield from read(file)
