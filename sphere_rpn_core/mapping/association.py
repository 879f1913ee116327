"""The tracks of the map: which measurement is which object, and when an object has moved or gone."""

from collections import deque
from itertools import permutations
from math import hypot

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry.boxes import Box
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.time import SECOND
from .observation import Measurement, Observation
from .surface import Surface
from .track import Track

_MARGIN = 0.1  # metres of error in poses that matching forgives
_GONE_AFTER = 3  # frames that see through an object's place
_JUMP = 0.25  # metres; a correction this large at once takes what was just seen along
_JUST_SEEN = 20 * SECOND
_SIGHT_RANGE = 6.0  # metres within which an object that is not found counts as missing
_MOVE_RANGE = 3.0  # metres within which a new object is taken for one like it that has just gone


class Tracks:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.next_id = 1
        self._gone: deque[Track] = deque(maxlen=20)

    def confirmed(self) -> list[Track]:
        return [track for track in self.tracks if track.confirmed]

    def clear(self) -> None:
        self.tracks = []
        self._gone.clear()

    def transform(self, matrix: Array) -> None:
        """Into another fixed frame."""
        self._gone.clear()
        for track in self.tracks:
            track.move(matrix)

    def note_correction(self, correction: Array, observation: Observation) -> None:
        """The localiser has moved the robot by `correction`."""
        probes = observation.sensor_origin + np.eye(3)
        jump = np.linalg.norm(transform_points(correction, probes) - probes, axis=1).max() > _JUMP
        for track in self.tracks:
            track.correction = correction @ track.correction
            if jump and 0 <= observation.stamp - track.last_seen < _JUST_SEEN:
                track.take_other_place()

    def update(self, observation: Observation, limit: int) -> list[int]:
        """Returns the id of each sighting."""
        nearby = [track for track in self.tracks if self._may_be_in_view(track, observation)]
        matched = self._match(observation.measurements, nearby)
        for track in nearby:
            if track not in matched.values():
                self._not_found(track, observation)
        for index, measurement in enumerate(observation.measurements):
            if index not in matched:
                matched[index] = self._start(measurement, observation)
            matched[index].see(measurement, observation)
        seen = [matched[index] for index in range(len(observation.measurements))]
        renamed = self._join_duplicates(seen, [track for track in self.tracks if track in nearby or track in seen])
        if len(self.tracks) > limit:
            self.tracks = sorted(self.tracks, key=lambda track: (track.confirmed, track.last_seen))[-limit:]
        return [renamed.get(track.id, track.id) for track in seen]

    @staticmethod
    def _may_be_in_view(track: Track, observation: Observation) -> bool:
        center = track.surface.box.center
        return bool(
            min(
                np.abs(place - observation.sensor_origin).max()
                for place in (center, transform_points(track.correction, center))
            )
            < 15
        )

    def _match(self, measurements: list[Measurement], tracks: list[Track]) -> dict[int, Track]:
        if not measurements or not tracks:
            return {}
        shapes = [Surface.of(measurement.points) for measurement in measurements]
        fit = np.zeros((2, len(measurements), len(tracks)))
        for column, track in enumerate(tracks):
            places = [track.surface]
            if track.corrected_place() is not None:
                places.append(track.surface.transformed(track.correction))
            for row, (measurement, shape) in enumerate(zip(measurements, shapes, strict=True)):
                alike = track.evidence.get(measurement.label, 0) > 0.25 * track.evidence[track.label]
                fit[: len(places), row, column] = [_fit(shape, place, alike) for place in places]
        best, matched = fit.max(0), {}
        for row, column in zip(*linear_sum_assignment(best, maximize=True), strict=True):
            if best[row, column] > 0:
                matched[row] = tracks[column]
                if fit[1, row, column] > fit[0, row, column]:
                    tracks[column].take_other_place()
        return matched

    def _not_found(self, track: Track, observation: Observation) -> None:
        if np.linalg.norm(track.surface.box.center - observation.sensor_origin) > _SIGHT_RANGE:
            return
        there, through = map(np.mean, observation.visibility(track.surface.points))
        if through > 0.2 and through > 0.5 * there:
            track.free_space_evidence += 1
        elif there > 0.4:
            track.free_space_evidence, track.misses = 0, track.misses + 1
        if track.free_space_evidence >= _GONE_AFTER and track.corrected_place() is not None:
            track.take_other_place()
            track.free_space_evidence, track.correction = 0, np.eye(4)
        elif track.free_space_evidence >= _GONE_AFTER or track.misses > 10 + 4 * track.sightings:
            self.tracks.remove(track)
            if track.confirmed:
                self._gone.append(track)

    def _start(self, measurement: Measurement, observation: Observation) -> Track:
        """A new track. It takes the id of a like object that has left its place nearby: that one was moved."""
        left = [*self._gone, *(track for track in self.tracks if track.free_space_evidence and track.confirmed)]
        place = measurement.points.mean(0)
        distance = {t: np.linalg.norm(t.surface.box.center - place) for t in left if t.label == measurement.label}
        moved = min(distance, key=distance.__getitem__, default=None)
        if moved is not None and distance[moved] < _MOVE_RANGE:
            (self._gone if moved in self._gone else self.tracks).remove(moved)
            track = Track(moved.id, Surface.of(measurement.points))
        else:
            track, self.next_id = Track(self.next_id, Surface.of(measurement.points)), self.next_id + 1
        self.tracks.append(track)
        return track

    def _join_duplicates(self, seen: list[Track], nearby: list[Track]) -> dict[int, int]:
        """Parts of one object that were first seen apart grow into each other. Returns the ids that went."""
        renamed, ids = dict[int, int](), {track.id for track in seen}
        for track in seen:
            track.seen_beside = {o.id: track.seen_beside.get(o.id, 0) + (o.id in ids) for o in nearby}
        for track in seen:
            for other in nearby:
                if other is track or track.id in renamed or other.id in renamed:
                    continue
                mostly_two = track.seen_beside[other.id] > 0.25 * min(track.sightings, other.sightings)
                needed = 1.3 if mostly_two else 0.6
                if _fit(track.surface, other.surface, track.label == other.label) > needed:
                    older, younger = sorted((track, other), key=lambda each: (not each.confirmed, each.id))
                    older.absorb(younger)
                    self.tracks.remove(younger)
                    renamed = {old: older.id if new == younger.id else new for old, new in renamed.items()}
                    renamed[younger.id] = older.id
        return renamed


def _fit(first: Surface, second: Surface, same_class: bool) -> float:
    """From 0 to 2, how well two shapes could be one object. A part fits the whole only if the classes agree."""
    if _apart(first.box, second.box):
        return 0.0
    less, more = sorted(one.box.holds(other.points, _MARGIN).mean() for one, other in permutations((first, second)))
    if same_class:
        return float(less + more) if more > 0.3 else 0.0
    return 0.7 * float(less) if less > 0.6 else 0.0


def _apart(first: Box, second: Box) -> bool:
    return hypot(*(first.center - second.center)) > (hypot(*first.size) + hypot(*second.size)) / 2 + _MARGIN
