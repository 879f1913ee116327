"""A recording of any kind: ROS 1, sqlite3 or MCAP; files, folders or tar archives; whole or cut short."""

import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags.serde import SerdeError

from ..errors import InputError
from ..util.files import working_folder
from .raw import CLOUD, TRANSFORMS, Raw
from .storage import StorageFile, in_time_order
from .typestores import typestore
from .unpack import storage_files

__all__ = ["CLOUD", "TRANSFORMS", "Bag", "Topic", "bag_path", "decoded"]


class Topic(NamedTuple):
    kind: str
    messages: int


def decoded(raw: Raw) -> Any:
    store = typestore(raw.ros1)
    try:
        return (store.deserialize_ros1 if raw.ros1 else store.deserialize_cdr)(raw.data, raw.kind)
    except (SerdeError, KeyError, ValueError, AssertionError) as error:
        raise InputError(f"a message on {raw.topic} is damaged, or is not a standard {raw.kind}") from error


def bag_path(given: Path) -> Path:
    """A bag's metadata stands for its folder."""
    return given.parent if given.name == "metadata.yaml" else given


class Bag:
    def __init__(self, *paths: Path) -> None:
        """Several `paths` are parts of one recording, such as its clouds and its transforms."""
        self.paths = list(map(bag_path, paths))
        self.path = self.paths[0]
        self.name = " + ".join(path.resolve().name for path in self.paths)
        self.notes: list[str] = []  # what a user should know about the recording
        self._unpacked: TemporaryDirectory[str] | None = None
        found = {file.resolve(): name for path in self.paths for file, name in storage_files(path, self._workplace)}
        self._files = [StorageFile(file, name, self.notes) for file, name in found.items()]
        counts = sum((file.counts for file in self._files), Counter[tuple[str, str]]())
        if not counts:
            raise InputError(f"{self.path} is not a bag, or holds no readable message")
        self.topics = {topic: Topic(kind, count) for (topic, kind), count in sorted(counts.items())}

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
        """In the order of their times."""
        sequences = self._sequences(set(topics))
        return in_time_order(chain.from_iterable(file.messages(topics) for file in files) for files in sequences)

    def _sequences(self, topics: set[str]) -> list[list[StorageFile]]:
        """Files that were recorded side by side go into different sequences, and the parts of a split bag into one.

        Parts share a sensor's topic. Their times would not do to tell, since a simulator's clock can restart.
        """
        sensors = topics - set(self.of_kind(TRANSFORMS))

        def continues(last: StorageFile, file: StorageFile) -> bool:
            if (last.topics() | file.topics()) & sensors:
                return bool(last.topics() & file.topics() & sensors)
            return file.start >= last.end

        sequences: list[list[StorageFile]] = []
        for file in self._files:
            if not file.topics() & topics:
                continue
            if sequence := next((files for files in sequences if continues(files[-1], file)), None):
                sequence.append(file)
            else:
                sequences.append([file])
        return sequences

    def _workplace(self) -> Path:
        """It goes when the bag does."""
        if self._unpacked is None:
            self._unpacked = working_folder()
            weakref.finalize(self, self._unpacked.cleanup)
        return Path(self._unpacked.name)
