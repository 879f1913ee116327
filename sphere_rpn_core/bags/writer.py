"""Writes a ROS 2 bag as MCAP, with metadata and embedded definitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ..messages.builders import Message
from ..messages.topics import LATCHED
from ..util.files import working_folder
from .raw import Raw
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

    def write(self, topic: str, kind: str, time: int, message: Message) -> None:
        self._writer.write(self._connection(topic, kind), time, typestore().serialize_cdr(built(kind, message), kind))

    def copy(self, topic: str, raw: Raw) -> None:
        """Writes a message from a bag of either ROS."""
        data = typestore().ros1_to_cdr(raw.data, raw.kind) if raw.ros1 else raw.data
        self._writer.write(self._connection(topic, raw.kind), raw.time, data)

    def _connection(self, topic: str, kind: str) -> Connection:
        if topic not in self._connections:
            latched = topic.rpartition("/")[2] in (*LATCHED, "tf_static")
            qos = _QOS._replace(durability=QosDurability.TRANSIENT_LOCAL) if latched else _QOS
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[qos]
            )
        return self._connections[topic]


@contextmanager
def writing_bag(folder: Path, compressed: bool = False) -> Iterator[BagWriter]:
    """The bag is completed even after an error. Other files in `folder` stay, and an earlier bag stays until then."""
    folder.mkdir(parents=True, exist_ok=True)
    with working_folder(folder) as work:
        unfinished = Path(work, "bag")
        writer = Writer(unfinished, version=8, storage_plugin=StoragePlugin.MCAP)  # Humble cannot read version 9
        if compressed:
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        writer.open()
        try:
            yield BagWriter(writer)
        finally:
            writer.close()
            if writer.connections:  # an empty bag would only replace an earlier one, or block the next run
                for path in unfinished.iterdir():
                    path.replace(folder / path.name)
