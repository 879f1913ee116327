"""All tracks, with their places in arrays, so that a frame's cost does not grow with the map."""

from collections.abc import Iterator

import numpy as np

from ..util.arrays import Array
from .track import Estimate, Track

PROBES = 48  # points that stand for an object's surface
_FIRST_ROWS = 64
_FLOOR_CLEARANCE = 0.12  # metres; the floor itself would vouch for a lower point
_OTHER_PLACE = 0.1  # metres from the stored one


class TrackTable:
    def __init__(self) -> None:
        self.confirmed: dict[int, Track] = {}  # by id
        self.tentative: dict[int, Track] = {}
        self.changed: set[int] = set()  # ids that were or are confirmed; its reader empties it
        self.revision = 0  # counts objects that came, went, jumped or were edited, and not refinements
        self.changes = 0  # counts those too
        self._tracks: list[Track | None] = []  # by row
        self._free_rows: list[int] = []
        # Jumps of the localizer since each was last seen. Whether its place was wrong by as much shows only when it
        # is seen again, so it is looked for in both places.
        self._jumps = np.empty((0, 4, 4))
        self._centers = np.empty((0, 3))  # infinite in an empty row
        self._other_centers = np.empty((0, 3))  # after those jumps; infinite where that is the same place
        self._radii = np.empty(0)
        self._probes = np.empty((0, PROBES, 3))

    def __iter__(self) -> Iterator[Track]:
        return iter([*self.confirmed.values(), *self.tentative.values()])

    def add(self, track: Track) -> None:
        if not self._free_rows:
            self._grow()
        track.row = self._free_rows.pop()
        self._tracks[track.row] = track
        (self.confirmed if track.confirmed else self.tentative)[track.estimate.id] = track
        self.revision += track.confirmed
        self.forget_jumps(track)
        self.reshape(track, track.estimate)

    def remove(self, track: Track) -> None:
        del (self.confirmed if track.confirmed else self.tentative)[track.estimate.id]
        self._note_change(track)
        self.revision += track.confirmed
        self._tracks[track.row] = None
        self._centers[track.row] = np.inf
        self.forget_jumps(track)
        self._free_rows.append(track.row)
        track.row = -1

    def restate(self, track: Track, estimate: Estimate) -> None:
        """For an estimate with the same id and shape."""
        track.estimate = estimate
        self._note_change(track)

    def edit(self, track: Track, estimate: Estimate) -> None:
        self.restate(track, estimate)
        self.revision += 1

    def reshape(self, track: Track, estimate: Estimate) -> None:
        """For an estimate with the same id."""
        self.restate(track, estimate)
        points = estimate.surface.points
        raised = points[points[:, 2] > estimate.floor + _FLOOR_CLEARANCE]
        self._probes[track.row] = probes_of(raised if len(raised) else points)
        self._centers[track.row] = estimate.box.center
        self._radii[track.row] = np.linalg.norm(estimate.box.size) / 2

    def move(self, track: Track, matrix: Array) -> None:
        """Its other place stays where it is."""
        self.reshape(track, track.estimate.transformed(matrix))
        self.revision += track.confirmed

    def probes(self, tracks: list[Track]) -> Array:
        """(T, `PROBES`, 3)"""
        return np.asarray(self._probes[[track.row for track in tracks]])

    def around(self, center: Array, radius: float, other_place: bool = False) -> list[Track]:
        """Those whose bounding spheres reach into this one."""
        return self.in_rows(self.rows_around(center, radius, other_place))

    def rows_around(self, center: Array, radius: float, other_place: bool = False) -> Array:
        centers = self._other_centers if other_place else self._centers
        reach = self._radii + radius
        rows = np.flatnonzero(np.abs(centers[:, 0] - center[0]) < reach)
        return np.asarray(rows[np.linalg.norm(centers[rows] - center, axis=1) < reach[rows]])

    def probes_in_rows(self, rows: Array) -> Array:
        return np.asarray(self._probes[rows])

    def in_rows(self, rows: Array) -> list[Track]:
        return [track for row in rows.tolist() if (track := self._tracks[row])]

    def note_jump(self, jump: Array) -> None:
        self._jumps = jump @ self._jumps
        self._find_other_places(np.flatnonzero(np.isfinite(self._centers[:, 0])))

    def jump_of(self, track: Track) -> Array | None:
        """The transform to its other place, if it has one."""
        has_one = np.isfinite(self._other_centers[track.row, 0]) and not track.estimate.pinned
        return self._jumps[track.row].copy() if has_one else None

    def carry(self, track: Track, jump: Array) -> None:
        """Moves it by `jump`, and the place that it leaves becomes its other place."""
        self.move(track, jump)
        self._jumps[track.row] = np.linalg.inv(jump)
        self._find_other_places(np.array([track.row]))

    def forget_jumps(self, track: Track) -> None:
        self._jumps[track.row] = np.eye(4)
        self._other_centers[track.row] = np.inf

    def _find_other_places(self, rows: Array) -> None:
        centers = self._centers[rows]
        others = np.einsum("nij,nj->ni", self._jumps[rows, :3, :3], centers) + self._jumps[rows, :3, 3]
        others[np.linalg.norm(others - centers, axis=1) < _OTHER_PLACE] = np.inf
        self._other_centers[rows] = others

    def _note_change(self, track: Track) -> None:
        if track.confirmed:
            self.changed.add(track.estimate.id)
            self.changes += 1

    def _grow(self) -> None:
        rows = len(self._tracks)
        added = max(rows, _FIRST_ROWS)
        self._tracks += [None] * added
        self._free_rows = list(reversed(range(rows, rows + added)))
        self._jumps = np.concatenate([self._jumps, np.tile(np.eye(4), (added, 1, 1))])
        self._centers = np.concatenate([self._centers, np.full((added, 3), np.inf)])
        self._other_centers = np.concatenate([self._other_centers, np.full((added, 3), np.inf)])
        self._radii = np.concatenate([self._radii, np.zeros(added)])
        self._probes = np.concatenate([self._probes, np.zeros((added, PROBES, 3))])


def probes_of(points: Array) -> Array:
    """(`PROBES`, 3), spread evenly through the points."""
    return np.asarray(points[np.arange(PROBES) * len(points) // PROBES])
