"""The objects that have gone, so that one which turns up in a new place keeps its id and its name."""

from collections.abc import Iterable
from math import dist, inf

from .snapshot import same_name
from .track import Estimate, Track
from .track_table import TrackTable

_MOVE_RANGE = 3.0  # metres within which a new object is taken for one like it that has gone...
_NEW_FOR = 3.0  # ...during its first seconds
_UNNAMED_KEPT = 100


class Succession:
    def __init__(self, gone: Iterable[Estimate]) -> None:
        self._gone = dict.fromkeys(gone, -inf)  # with the time at which each was last detected
        self._new: dict[Track, float] = {}  # with the time at which each was confirmed

    def note_gone(self, track: Track) -> None:
        self._gone[track.estimate] = track.hit_at
        unnamed = [gone for gone in self._gone if not gone.name]
        if len(unnamed) > _UNNAMED_KEPT:
            del self._gone[unnamed[0]]

    def note_new(self, track: Track, now: float) -> None:
        self._new[track] = now

    def named(self) -> list[Estimate]:
        return [gone for gone in self._gone if gone.name]

    def release_name(self, name: str) -> None:
        for gone in self.named():
            if same_name(gone.name, name):
                del self._gone[gone]

    def pass_on_ids(self, table: TrackTable, now: float) -> None:
        self._new = {track: time for track, time in self._new.items() if track.row >= 0 and now - time < _NEW_FOR}
        pairs = [
            (dist(gone.box.center, track.estimate.box.center), track, gone)
            for track in self._new
            for gone, hit_at in self._gone.items()
            if track.born_at > hit_at and gone.could_be(track.estimate.label) and not track.estimate.is_edited
        ]
        for distance, track, gone in sorted(pairs, key=lambda pair: pair[0]):
            if distance < _MOVE_RANGE and track in self._new and gone in self._gone:
                del self._new[track]
                del self._gone[gone]
                table.remove(track)
                track.estimate = track.estimate.succeeding(gone)
                table.add(track)
