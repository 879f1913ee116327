"""A recording of any kind: ROS 1, sqlite3 or MCAP; a file, a folder or a tar archive; whole or cut short."""

import re
import shutil
import tarfile
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from lzma import LZMAError
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.serde import SerdeError

from ..errors import InputError
from .storage import Raw, index_of, messages_of
from .typestores import typestore

CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
_SUFFIXES = (".mcap", ".db3", ".bag", ".active")


class Topic(NamedTuple):
    kind: str
    messages: int


def decoded(raw: Raw) -> Any:
    store = typestore(raw.ros1)
    try:
        return (store.deserialize_ros1 if raw.ros1 else store.deserialize_cdr)(raw.data, raw.kind)
    except (SerdeError, KeyError, ValueError, AssertionError) as error:
        raise InputError(f"a message on {raw.topic} is damaged: {error}") from error


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = self._stored = path.parent if path.name == "metadata.yaml" else path
        if path.is_file() and (".tar" in path.suffixes or path.suffix == ".tgz"):
            self._stored = self._unpacked()
        self.notes: list[str] = []  # what a user should know about the recording
        self._indexed: dict[Path, bool] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for file in self._files():
            index = index_of(file)
            self._indexed[file] = index is not None
            if index is None:
                index = Counter((raw.topic, raw.kind) for raw in self._until_damage(file, None))
                self.notes.append(f"{file} is cut short or was never closed; {index.total()} messages are readable")
            counts += index
        if not counts:
            raise InputError(f"{path} is not a bag, or holds no readable message")
        self.topics = {topic: Topic(kind, count) for (topic, kind), count in sorted(counts.items())}

    def _unpacked(self) -> Path:
        folder = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, folder)
        try:
            with tarfile.open(self.path) as archive:
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, EOFError, LZMAError) as error:
            raise InputError(f"{self.path} is a damaged archive: {' '.join(str(error).split())}") from error
        return next(folder.rglob("metadata.yaml"), folder / "metadata.yaml").parent

    def _files(self) -> list[Path]:
        path = self._stored
        if not path.exists():
            raise InputError(f"there is no bag at {path}")
        if path.is_file() and path.suffix not in _SUFFIXES:
            raise InputError(f"{path} is not a bag: give a .mcap, .db3 or .bag file, or a folder of them")
        if path.is_file() or self._compressed_by_rosbag2():
            return [path]
        files = [file for file in path.glob("**/[!.]*") if file.suffix in _SUFFIXES]
        if len({file.parent for file in files}) > 1:
            files = [file for file in files if file.parent == path]
        if not files:
            raise InputError(f"{path} holds no .mcap, .db3 or .bag file")
        return sorted(
            files, key=lambda file: [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)]
        )

    def _compressed_by_rosbag2(self) -> bool:
        """Then only the folder's metadata says how to read its files."""
        metadata = self._stored / "metadata.yaml"
        return metadata.is_file() and bool(
            re.search(rb"(?i)compression_mode: *['\"]?(file|message)", metadata.read_bytes())
        )

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, topic in self.topics.items() if topic.kind == kind]

    def named(self, typed: str, *kinds: str) -> str:
        """The topic that a user means, with or without its leading slash."""
        fitting = [name for kind in kinds for name in self.of_kind(kind)]
        for name in fitting:
            if name.lstrip("/") == typed.lstrip("/"):
                return name
        raise InputError(f"{self.path} has no {kinds[0]} topic {typed}; it has: {', '.join(fitting) or 'none'}")

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        for file in self._indexed:
            yield from self._until_damage(file, topics)

    def _until_damage(self, file: Path, topics: Collection[str] | None) -> Iterator[Raw]:
        try:
            yield from messages_of(file, topics, self._indexed[file])
        except PermissionError:
            raise
        except Exception as error:  # each library has its own errors for a file that ends early
            if self._indexed[file]:
                self.notes.append(f"{file} is damaged, and was read up to there: {error!r}")
