"""Keeps the object map on disk as it changes: in `map_file` for later runs, and in `respawn_dir` for after a crash."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread

from ..errors import InputError
from ..util.files import atomic_write
from .object_map import ObjectMap
from .parameters import MapParameters
from .storage import typed_path

_PERIOD = 0.5  # seconds between checks for changes
_REST = 10  # times as long as a save took, so that a large map does not keep a core busy
_REFINEMENT_PERIOD = 30.0  # seconds; mere refinements are saved seldom, which spares flash memory
_RESPAWN_MAP = "objects.json"
_RESPAWN_KNOWN = "known_files.json"


@dataclass
class _Copy:
    save: Callable[[], None]
    revision: tuple[int, int, int]  # of the map when it was last saved
    follows_files: bool = False  # whether it also keeps which files this run may replace
    saved_at: float = 0.0


class MapKeeper:
    def __init__(self, object_map: ObjectMap, params: MapParameters, report: Callable[[str | None], object]) -> None:
        """Loads the map, or raises InputError. `report` gets why saving fails, and None once it works."""
        self._map = object_map
        self._report = report
        self._file = typed_path(params.map_file) if params.map_file.strip() else None
        self._folder = typed_path(params.respawn_dir) if params.respawn_dir.strip() else None
        self._load()
        self._known_files = dict(object_map.files.known)
        self._kept_restarts = object_map.revision[0]
        self._copies = []
        if self._file:
            unsaved = (0, 0, 0)  # a crash may have left it behind the restored map
            self._copies.append(_Copy(self._save_file, unsaved if self._was_respawned() else object_map.revision))
        if self._folder:
            self._copies.append(_Copy(self._save_for_respawn, object_map.revision, follows_files=True))
        self._stop = Event()
        self._thread = Thread(target=self._run, name="map keeper", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, may_respawn: bool = True) -> None:
        """Saves what is unsaved. Unless `may_respawn`, the next start finds only `map_file`."""
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
        self.save_changes(refinements_too=True)
        if self._folder and not may_respawn:
            (self._folder / _RESPAWN_MAP).unlink(missing_ok=True)

    def save_changes(self, refinements_too: bool = False) -> None:
        problem = None
        for copy in self._copies:
            revision = self._map.revision
            is_urgent = revision[:2] != copy.revision[:2]
            is_due = refinements_too or time.monotonic() - copy.saved_at > _REFINEMENT_PERIOD
            is_urgent |= copy.follows_files and self._map.files.known != self._known_files
            if self._map.frame and (is_urgent or (is_due and revision != copy.revision)):
                try:
                    copy.save()
                except (InputError, OSError) as error:
                    problem = f"the object map is not being saved: {error}"
                    continue
                copy.revision = revision
                copy.saved_at = time.monotonic()
        self._report(problem)

    def _run(self) -> None:
        rest = _PERIOD
        while not self._stop.wait(rest):
            started = time.monotonic()
            self.save_changes()
            rest = max(_PERIOD, _REST * (time.monotonic() - started))

    def _was_respawned(self) -> bool:
        return self._folder is not None and (self._folder / _RESPAWN_MAP).exists()

    def _load(self) -> None:
        if self._folder and (self._folder / _RESPAWN_KNOWN).exists():
            self._map.files.known |= json.loads((self._folder / _RESPAWN_KNOWN).read_bytes())
        if self._file and self._file.exists() and self._file.stat().st_size:
            self._map.load(self._file)
        if self._folder and self._was_respawned():
            self._map.restore(self._map.files.read(self._folder / _RESPAWN_MAP))

    def _save_file(self) -> None:
        assert self._file is not None
        restarts = self._map.revision[0]
        if restarts != self._kept_restarts and self._map.is_lasting and self._file.exists():  # it was cleared or loaded
            with atomic_write(self._file.with_name(f"{self._file.name}.previous")) as partial:
                shutil.copy(self._file, partial)
        self._kept_restarts = restarts
        self._map.save(self._file)

    def _save_for_respawn(self) -> None:
        assert self._folder is not None
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        self._map.export(self._folder / _RESPAWN_MAP)
        self._known_files = dict(self._map.files.known)
        with atomic_write(self._folder / _RESPAWN_KNOWN) as partial:
            partial.write_text(json.dumps(self._known_files))
