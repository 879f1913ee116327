"""Reads a file whose index is lost, in the order in which it was written. Each reader raises where the file ends."""

import bz2
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from mcap import records as mcap
from mcap.stream_reader import StreamReader

from ..util.time import SECOND
from .raw import Raw, type_name

# Kinds of record in a ROS 1 bag.
_MESSAGE = b"\x02"
_CHUNK = b"\x05"
_CONNECTION = b"\x07"
_DECOMPRESS = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}


def mcap_from_start(path: Path) -> Iterator[Raw]:
    schemas = {}
    channels = {}
    with path.open("rb") as file:
        for record in StreamReader(file).records:
            if isinstance(record, mcap.Schema):
                schemas[record.id] = type_name(record.name)
            elif isinstance(record, mcap.Channel):
                channels[record.id] = record
            elif isinstance(record, mcap.Message):
                channel = channels[record.channel_id]
                kind = schemas.get(channel.schema_id, "")
                yield Raw(channel.topic, kind, record.log_time, record.data, channel.message_encoding == "ros1")


def sqlite_from_start(path: Path) -> Iterator[Raw]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file that is shorter than it says
        topics = {number: (name, kind) for number, name, kind in database.execute("SELECT id, name, type FROM topics")}
        # The table's upper pages are written last and may be lost, so its rows are asked for one by one.
        for number in range(1, 1 << 62):
            row = database.execute("SELECT topic_id, timestamp, data FROM messages WHERE id = ?", [number]).fetchone()
            if row is None:
                return
            yield Raw(*topics[row[0]], row[1], row[2], False)


def ros1_from_start(path: Path) -> Iterator[Raw]:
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
                connections[header[b"conn"]] = (
                    header[b"topic"].decode(),
                    type_name(_ros1_fields(data)[b"type"].decode()),
                )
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
