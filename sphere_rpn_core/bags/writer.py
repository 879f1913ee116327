"""Writes a ROS 2 bag as MCAP, with metadata and embedded definitions."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from ..messages.builders import Message
from ..messages.topics import LATCHED
from .typestores import built, typestore

_NEVER = QosTime(2147483647, 4294967295)
_QOS = Qos(
    history=QosHistory.KEEP_LAST,
    depth=10,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.VOLATILE,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, kind: str, time: int, message: Message | Any) -> None:
        """`message` is a dictionary, or a message that was read from a bag of either ROS."""
        if topic not in self._connections:
            latched = topic.rpartition("/")[2] in (*LATCHED, "tf_static")
            qos = _QOS._replace(durability=QosDurability.TRANSIENT_LOCAL) if latched else _QOS
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[qos]
            )
        values: Any = asdict(message) if is_dataclass(message) and not isinstance(message, type) else message
        self._writer.write(self._connections[topic], time, typestore().serialize_cdr(built(kind, values), kind))


@contextmanager
def writing_bag(folder: Path) -> Iterator[BagWriter]:
    """The bag is completed even after an error. Other files in `folder` stay, and an earlier bag stays until then."""
    folder.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="unfinished_", dir=folder))
    writer = Writer(work / "bag", version=8, storage_plugin=StoragePlugin.MCAP)  # Humble cannot read version 9
    writer.open()
    try:
        yield BagWriter(writer)
    finally:
        writer.close()
        for path in (work / "bag").iterdir():
            path.replace(folder / path.name)
        (work / "bag").rmdir()
        work.rmdir()
