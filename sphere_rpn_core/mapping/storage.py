"""The object map's files: versioned JSON, which is replaced whole and only by a run that knew what it held."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..errors import InputError
from ..util.files import atomic_write
from .records import estimate_of_format_1, estimate_of_record, record_of
from .snapshot import MappedObject
from .track import Estimate

FORMAT = 2
_READERS = {1: estimate_of_format_1, 2: estimate_of_record}
_KIND = "sphere_rpn object map"
_MAX_BYTES = 1 << 30


class StoredMap(NamedTuple):
    frame: str
    next_id: int
    objects: list[Estimate]
    missing: list[Estimate]  # named objects that have gone from their places


class MapFiles:
    """Any thread may call any method."""

    def __init__(self, published: Callable[[Estimate], MappedObject]) -> None:
        self.known: dict[str, str] = {}  # by path, a digest of what this run last read from it or wrote to it
        self._published = published
        self._texts: WeakKeyDictionary[Estimate, bytes] = WeakKeyDictionary()  # only what has changed is encoded
        self._lock = Lock()

    def read(self, path: Path, frame: str | None = None) -> StoredMap:
        """Refuses a map that is not in `frame`."""
        data = _bytes_of(path)
        stored = _stored_map(path, _content(path, data))
        if frame is not None and stored.frame != frame:
            raise InputError(f"{path} is in the frame {stored.frame}, and map_frame is {frame}")
        with self._lock:
            self.known[str(path.resolve())] = sha256(data).hexdigest()
        return stored

    def write(self, path: Path, stored: StoredMap, replace_any: bool = False) -> None:
        path = path.resolve()  # a link stays a link
        with self._lock:
            if path.exists() and not replace_any:
                self._refuse_to_destroy(path)
            data = self._encoded(stored)
            if len(data) > _MAX_BYTES:
                raise InputError(f"the object map is larger than {_MAX_BYTES >> 30} GB, the limit for its file")
            with atomic_write(path) as partial:
                partial.touch(path.stat().st_mode if path.exists() else 0o666)  # a private file stays private
                partial.write_bytes(data)
            self.known[str(path)] = sha256(data).hexdigest()

    def _refuse_to_destroy(self, path: Path) -> None:
        try:
            data = _bytes_of(path)
            if not data.strip() or sha256(data).hexdigest() in self.known.values():
                return
            stored = _stored_map(path, _content(path, data))
        except InputError as error:
            raise InputError(f"{error}; it was not overwritten") from error
        if count := len(stored.objects) + len(stored.missing):
            raise InputError(
                f"{path} holds {count} object(s) that this run has not loaded, so it was not overwritten; "
                "load it first, or remove it, or save under another name"
            )

    def _encoded(self, stored: StoredMap) -> bytes:
        """One object to a line."""
        head = json.dumps({"kind": _KIND, "format": FORMAT, "frame": stored.frame, "next_id": stored.next_id})
        objects = b",\n".join(map(self._text_of, stored.objects))
        missing = b",\n".join(map(self._text_of, stored.missing))
        return b'%s, "objects": [\n%s\n], "missing": [\n%s\n]}\n' % (head.removesuffix("}").encode(), objects, missing)

    def _text_of(self, estimate: Estimate) -> bytes:
        if estimate not in self._texts:
            self._texts[estimate] = json.dumps(record_of(estimate, self._published(estimate))).encode()
        return self._texts[estimate]


def typed_path(text: str) -> Path:
    """A path as a user gives it in a request or a parameter."""
    text = text.strip()
    if not text:
        raise InputError("path is empty")
    try:
        return Path(text).expanduser().resolve()
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{text!r} is not a usable path ({error}); the home folder is written as ~/") from error


def _bytes_of(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES >> 30} GB, the limit for an object map")
    return path.read_bytes()


def _content(path: Path, data: bytes) -> dict[str, Any]:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not JSON: {error}") from error
    if not isinstance(content, dict) or content.get("kind") != _KIND:
        raise InputError(f"{path} is not an object map")
    if content.get("format") not in list(_READERS):
        raise InputError(f"{path} has the newer format {content.get('format')}; upgrade this package to read it")
    return content


def _stored_map(path: Path, content: dict[str, Any]) -> StoredMap:
    read = _READERS[content["format"]]
    try:
        objects = [read(record) for record in content["objects"]]
        missing = [read(record) for record in content.get("missing", [])]
        ids = [estimate.id for estimate in objects + missing]
        if len(set(ids)) < len(ids):
            raise ValueError("two objects have one id")
        return StoredMap(str(content["frame"]), max(int(content["next_id"]), max(ids, default=0) + 1), objects, missing)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is a damaged object map: {error!r}") from error
