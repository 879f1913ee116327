"""One file of a recording: what it holds, and its messages in the order of their times."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import zstandard
from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2

from ..util.time import jumped_back
from .raw import Raw, type_name
from .salvage import mcap_from_start, ros1_from_start, sqlite_from_start

__all__ = ["SUFFIXES", "Raw", "StorageFile", "in_time_order"]

SUFFIXES = (".mcap", ".db3", ".bag", ".active")
_FROM_START = {".mcap": mcap_from_start, ".db3": sqlite_from_start}


def in_time_order(streams: Iterable[Iterator[Raw]]) -> Iterator[Raw]:
    return heapq.merge(*streams, key=lambda raw: raw.time)


class StorageFile:
    def __init__(self, path: Path, name: str, notes: list[str]) -> None:
        """`name` is the file as the user knows it, for what is added to `notes`."""
        self.counts: Counter[tuple[str, str]] = Counter()  # messages by topic and type
        self.start = 0
        self.end = 0
        self._path = path
        self._name = name
        self._notes = notes
        self._is_in_order = True
        path.open("rb").close()  # so that a lack of permission is not taken for damage
        self._is_indexed = False
        with suppress(Exception):  # whatever stops a library here, reading from the start may still work
            self._is_indexed = self._read_mcap_index() if path.suffix == ".mcap" else self._read_index()
        if not self._is_indexed:
            self._scan()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        if self._is_indexed:
            stream = self._by_index(topics)
        elif self._is_in_order:
            stream = self._from_start(topics)
        else:
            stream = in_time_order(self._from_start([topic]) for topic in set(topics) & self.topics())
        return map(_decompressed, stream)

    def topics(self) -> set[str]:
        return {topic for topic, _ in self.counts}

    def _read_mcap_index(self) -> bool:
        with self._path.open("rb") as file:
            summary = make_reader(file).get_summary()
        if summary is None or summary.statistics is None or not summary.chunk_indexes:
            return False
        self.start = summary.statistics.message_start_time
        self.end = summary.statistics.message_end_time
        for number, count in summary.statistics.channel_message_counts.items():
            channel = summary.channels[number]
            if channel.schema_id:
                self.counts[channel.topic, type_name(summary.schemas[channel.schema_id].name)] += count
        return bool(self.counts)

    def _read_index(self) -> bool:
        with self._library_reader() as reader:
            self.start = reader.start_time
            self.end = reader.end_time
            for connection in reader.connections:
                self.counts[connection.topic, type_name(connection.msgtype)] += connection.msgcount
        return True

    def _scan(self) -> None:
        self.counts.clear()
        is_whole = False
        with suppress(Exception):  # each library has its own errors for a file that ends early
            for raw in self._all_from_start():
                self._is_in_order &= not jumped_back(raw.time, self.end)
                self.start = min(self.start, raw.time) if self.counts else raw.time
                self.end = max(self.end, raw.time)
                self.counts[raw.topic, raw.kind] += 1
            is_whole = self._path.suffix == ".mcap"  # the one format in which an index is optional
        if not is_whole:
            self._notes.append(
                f"{self._name} is cut short or was never closed; {self.counts.total()} messages are readable"
            )

    def _by_index(self, topics: Collection[str]) -> Iterator[Raw]:
        try:
            yield from self._by_mcap_index(topics) if self._path.suffix == ".mcap" else self._by_library(topics)
        except Exception:  # as in `_scan`
            self._notes.append(f"{self._name} is damaged, and was read up to there")

    def _by_mcap_index(self, topics: Collection[str]) -> Iterator[Raw]:
        with self._path.open("rb") as file:
            for schema, channel, message in make_reader(file).iter_messages(list(topics), log_time_order=True):
                kind = type_name(schema.name) if schema else ""
                yield Raw(channel.topic, kind, message.log_time, message.data, channel.message_encoding == "ros1")

    def _by_library(self, topics: Collection[str]) -> Iterator[Raw]:
        with self._library_reader() as reader:
            is_ros1 = isinstance(reader, rosbag1.Reader)
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    yield Raw(connection.topic, type_name(connection.msgtype), time, data, is_ros1)

    def _library_reader(self) -> rosbag1.Reader | rosbag2.Reader:
        return rosbag2.Reader(self._path) if self._path.suffix == ".db3" else rosbag1.Reader(self._path)

    def _from_start(self, topics: Collection[str]) -> Iterator[Raw]:
        with suppress(Exception):  # `_scan` has said where the file ends
            yield from (raw for raw in self._all_from_start() if raw.topic in topics)

    def _all_from_start(self) -> Iterator[Raw]:
        return _FROM_START.get(self._path.suffix, ros1_from_start)(self._path)


def _decompressed(raw: Raw) -> Raw:
    """rosbag2 can compress each message. No CDR starts like zstd, so the bag's metadata is not needed to tell."""
    if not raw.ros1 and raw.data[:4] == zstandard.FRAME_HEADER:
        with suppress(zstandard.ZstdError):  # decoding it will then say that it is damaged
            return raw._replace(data=zstandard.ZstdDecompressor().decompressobj().decompress(raw.data))
    return raw
