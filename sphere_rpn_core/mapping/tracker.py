"""The life of the map's objects: when one appears, moves, joins another, and goes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from heapq import nsmallest
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from ..classes import Traits
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from .association import Matches, match
from .duplicates import are_one, is_fragment
from .localization import is_jump
from .observation import Measurement, Observation
from .pose_check import PoseCheck, agreement
from .succession import Succession
from .surface import share_near, spacing_for
from .track import Estimate, Ids, Track
from .track_table import TrackTable
from .viewpoint import LOOKS_PER_SECOND, Viewpoint

# Appearing
_CONFIRMING_HITS = 3
_CONFIRMING_SHARE = 0.5  # of the looks that showed it
_CONFIRMING_MARGIN = 0.5  # to which their scores over a doubtful one must add up: 3 looks at 0.7, or 9 at 0.56
_COVERED_SHARE = 0.4  # of another track's points, from which a detection has taken the two for one
_TENTATIVE_LIFE = 60.0  # seconds
_MAX_TENTATIVE = 200
# Going
_SIGHT_RANGE = 6.0  # metres within which a look says anything about an object that it did not detect
_FREE_SHARE = 0.12  # of an object's points, which a look must see through...
_FREE_OVER_OCCUPIED = 0.5  # ...and for each point that it sees a surface at...
_GONE_AFTER = 3  # ...in this many looks in a row
_WELL_SHOWN_SHARE = 0.6  # of its points, from which a look that does not detect it is a miss...
_MISS_RANGES = (1.0, 4.5)  # ...from within these metres; nearer or farther, detectors miss much
_REFUTING_VIEWPOINTS = 4  # from which it must have been missed to go while its surface is there...
_REFUTED_SHARE = 0.15  # ...if no more than this share of all looks detected it
_LANDMARKS = 2  # loaded objects that must be found again before any goes; the robot may start mislocalized
# Errors in the pose
_JUST_SEEN = 20.0  # seconds; such objects go along with a jump of the localizer
_STAYING_LEAD = 1.5  # unless they agree with the frame this many times better where they are

_LOOK_GAP = 0.75 / LOOKS_PER_SECOND  # seconds; a second camera's look at the same moment adds nothing


class Shown(NamedTuple):
    """The shares of a track's points at which a frame shows a surface, and free space."""

    occupied: float
    free: float

    @property
    def seen_through(self) -> bool:
        return self.free > max(_FREE_SHARE, _FREE_OVER_OCCUPIED * self.occupied)

    @property
    def partly_seen_through(self) -> bool:
        """That is enough in a miss, since a wall or a desk right behind a chair looks like most of that chair."""
        return self.free > _FREE_SHARE and self.occupied + self.free > _WELL_SHOWN_SHARE


class Tracker:
    """Times are seconds on the map's clock."""

    def __init__(
        self,
        ids: Ids,
        traits_of: Callable[[str], Traits],
        loaded: Sequence[Estimate] = (),
        missing: Sequence[Estimate] = (),
    ) -> None:
        self.table = TrackTable()
        self.succession = Succession(missing)
        self._ids = ids
        self._traits_of = traits_of
        self._viewpoints: dict[str, Viewpoint] = defaultdict(Viewpoint)  # by sensor
        self._pose_checks: dict[str, PoseCheck] = defaultdict(PoseCheck)
        self._followed = np.eye(4)  # the localizer's recent jumps that the objects went along with, as one...
        self._followed_at = -inf  # ...and when the last was
        self._landmarks_needed = min(_LANDMARKS, len(loaded) - 1)
        for estimate in loaded:
            self.table.add(Track(estimate, confirmed=True, is_unverified=True))

    def update(
        self, observation: Observation, sensor: str, now: float, is_late: bool, doubtful_score: float
    ) -> list[int]:
        """Returns the id of each measurement that does not move. One with `doubtful_score` proves nothing."""
        viewpoint = self._viewpoints[sensor]
        pose_check = self._pose_checks[sensor]
        counts = not is_late and viewpoint.is_due(observation.stamp)
        shown = self._shown(observation)
        landmarks = [track for track in shown if track.confirmed]
        in_doubt = any(shown[track].seen_through or shown[track].partly_seen_through for track in landmarks)
        error = pose_check.find_error(observation, self.table, landmarks, in_doubt)
        if error is not None and counts and pose_check.error_has_lasted:
            self._carry(self.table.around(observation.sensor_origin, _SIGHT_RANGE), np.linalg.inv(error), now)
            shown = self._shown(observation)
            error = None
        if error is not None:
            observation = observation.corrected(error)

        matches = self._match_or_start(observation, now)
        if counts:
            pose_check.note_look(observation, error)
        if counts and error is None:
            viewpoint.look(observation, now)
            refined = self._learn(observation, viewpoint, matches, shown, now)
            self._confirm_and_join(refined, matches, doubtful_score, now)
        return [matches[measurement].estimate.id for measurement in observation.still]

    def follow_jump(self, jump: Array, observation: Observation, now: float) -> None:
        """The localizer has moved the robot by `jump`; `observation` is from the new pose."""
        self.table.note_jump(jump)
        self._pose_checks.clear()
        recent = [track for track in self.table if now - track.seen_at < _JUST_SEEN]
        probes = self.table.probes([track for track in recent if track.confirmed])
        staying = agreement(observation, probes)
        going = agreement(observation, transform_points(jump, probes))
        in_all = jump @ self._followed if now - self._followed_at < _JUST_SEEN else jump
        is_taken_back = not is_jump(np.eye(4), in_all, observation.sensor_origin)  # so the earlier ones were a glitch
        if is_taken_back or staying <= _STAYING_LEAD * max(going, 0):
            self._carry(recent, jump, now)
            self._followed = in_all
            self._followed_at = now

    def transform(self, matrix: Array) -> None:
        """Into another fixed frame."""
        self._followed_at = -inf
        self._pose_checks.clear()
        self.succession = Succession(estimate.transformed(matrix) for estimate in self.succession.named())
        for track in self.table:
            self.table.move(track, matrix)

    def forget_oldest(self, count: int) -> None:
        tracks = [track for track in self.table.confirmed.values() if not track.estimate.is_edited]
        for track in nsmallest(count, tracks, key=lambda track: (track.seen_at, track.estimate.last_seen)):
            self.table.remove(track)

    def _shown(self, observation: Observation) -> dict[Track, Shown]:
        rows = self.table.rows_around(observation.sensor_origin, _SIGHT_RANGE)
        if not len(rows):
            return {}
        occupied, free = (each.mean(1) for each in observation.visibility(self.table.probes_in_rows(rows)))
        in_view = occupied + free > 0
        shares = map(Shown, occupied[in_view].tolist(), free[in_view].tolist())
        return dict(zip(self.table.in_rows(rows[in_view]), shares, strict=True))

    def _carry(self, tracks: list[Track], jump: Array, now: float) -> None:
        for track in tracks:
            if not track.estimate.pinned:
                self.table.carry(track, jump)
                track.seen_at = now  # so that it comes back too, if the jump was a glitch

    def _match_or_start(self, observation: Observation, now: float) -> Matches:
        matches = match(observation.still, self.table)
        for measurement in observation.still:
            if measurement not in matches:
                matches[measurement] = Track(Estimate.of(self._ids.take(), measurement, observation), born_at=now)
                self.table.add(matches[measurement])
            matches[measurement].seen_at = now
        self._drop_stale_tentative(now)
        return matches

    def _drop_stale_tentative(self, now: float) -> None:
        by_age = sorted(self.table.tentative.values(), key=lambda track: -track.seen_at)
        for rank, track in enumerate(by_age):
            if now - track.seen_at > (_TENTATIVE_LIFE if rank < _MAX_TENTATIVE else 0):
                self.table.remove(track)

    def _learn(
        self, observation: Observation, viewpoint: Viewpoint, matches: Matches, shown: dict[Track, Shown], now: float
    ) -> dict[Track, Measurement]:
        """Returns the tracks that this look has refined."""
        detected = set(matches.values())
        for track, share in shown.items():
            if track not in detected and now - max(track.hit_at, track.judged_at) > _LOOK_GAP:
                self._not_detected(track, share, observation, viewpoint, now)
        refined = {}
        for measurement, track in matches.items():
            if now - track.hit_at > _LOOK_GAP and viewpoint.is_news(measurement.points):
                self._detected(track, measurement, observation, now)
                refined[track] = measurement
            elif track.confirmed:
                self.table.restate(track, track.estimate.seen_again(observation.stamp))
        return refined

    def _confirm_and_join(
        self, refined: dict[Track, Measurement], matches: Matches, doubtful_score: float, now: float
    ) -> None:
        """Where two tracks become one, `matches` gets the one that is left."""
        detected = set(matches.values())
        for track, measurement in refined.items():
            neighbors = self._neighbors(track, measurement, detected)
            if not track.confirmed:
                self._confirm_if_proven(track, neighbors, doubtful_score, now)
            elif kept := self._join_duplicate(track, [other for other in neighbors if other not in detected]):
                matches[measurement] = kept
                detected.add(kept)
        self.succession.pass_on_ids(self.table, now)

    def _detected(self, track: Track, measurement: Measurement, observation: Observation, now: float) -> None:
        estimate = track.estimate
        if not estimate.evidence.total.hits:  # it was started by a frame that did not count
            estimate = Estimate.of(estimate.id, measurement, observation)
        self.table.reshape(track, estimate.seen(measurement, observation))
        self.table.forget_jumps(track)
        self._landmarks_needed -= track.is_unverified
        track.is_unverified = False
        track.hit_at = now
        track.free_looks = 0

    def _not_detected(
        self, track: Track, share: Shown, observation: Observation, viewpoint: Viewpoint, now: float
    ) -> None:
        estimate = track.estimate
        nearest, farthest = _MISS_RANGES
        is_in_range = nearest < np.linalg.norm(estimate.box.center - observation.sensor_origin) < farthest
        is_well_known = estimate.evidence.viewpoints_with_hits > 1  # one viewpoint leaves a surface smeared in depth
        is_absent = share.seen_through or (is_in_range and is_well_known and share.partly_seen_through)
        is_telling = is_absent or share.occupied > _WELL_SHOWN_SHARE
        is_protected = estimate.pinned or (track.is_unverified and self._landmarks_needed > 0)
        if is_protected or not is_telling or not viewpoint.is_news(estimate.surface.points):
            return
        track.judged_at = now
        if is_absent:
            track.free_looks += 1
            if track.free_looks >= _GONE_AFTER and not self._is_in_other_place(track, observation):
                self._lose(track)
            return
        track.free_looks = 0
        if is_in_range:
            self.table.restate(track, estimate.missed(observation))
            if _is_refuted(track.estimate):
                self._lose(track)

    def _is_in_other_place(self, track: Track, observation: Observation) -> bool:
        """Moves it there if the frame shows its surface there. A place that cannot be seen proves nothing."""
        jump = self.table.jump_of(track)
        if jump is None:
            return False
        probes = transform_points(jump, self.table.probes([track]))
        if agreement(observation, probes) < _WELL_SHOWN_SHARE:
            return False
        self.table.move(track, jump)
        self.table.forget_jumps(track)
        track.free_looks = 0
        return True

    def _lose(self, track: Track) -> None:
        self.table.remove(track)
        if track.confirmed:
            self.succession.note_gone(track)

    def _neighbors(self, track: Track, measurement: Measurement, detected: set[Track]) -> list[Track]:
        """The confirmed tracks that touch it. It notes for each track nearby whether this look told the two apart."""
        box = track.estimate.box
        near = [other for other in self.table.around(box.center, hypot(*box.size) / 2) if other is not track]
        for other, probes in zip(near, self.table.probes(near), strict=True):
            if other in detected:
                track.note_company(other.estimate.id, as_one=False)
            elif share_near(probes, measurement.points, spacing_for(box)) > _COVERED_SHARE:
                track.note_company(other.estimate.id, as_one=True)
        return [other for other in near if other.confirmed]

    def _confirm_if_proven(self, track: Track, neighbors: list[Track], doubtful_score: float, now: float) -> None:
        total = track.estimate.evidence.total
        is_proven = total.hits >= max(_CONFIRMING_HITS, _CONFIRMING_SHARE * (total.hits + total.misses))
        is_proven &= sum(total.scores.values()) - doubtful_score * total.hits >= _CONFIRMING_MARGIN
        if is_proven and not any(is_fragment(track, other) for other in neighbors):
            self.table.remove(track)
            track.confirmed = True
            self.table.add(track)
            self.succession.note_new(track, now)

    def _join_duplicate(self, track: Track, neighbors: list[Track]) -> Track | None:
        """Returns the track that is left, if two became one."""
        max_width = self._traits_of(track.estimate.label).max_width
        other = next((other for other in neighbors if are_one(track, other, max_width)), None)
        return None if other is None else self._join(track, other)

    def _join(self, first: Track, second: Track) -> Track:
        kept, absorbed = sorted((first, second), key=lambda track: (not track.estimate.is_edited, track.estimate.id))
        self.table.remove(absorbed)
        self.table.reshape(kept, kept.estimate.joined(absorbed.estimate))
        kept.seen_at = max(kept.seen_at, absorbed.seen_at)
        kept.hit_at = max(kept.hit_at, absorbed.hit_at)
        kept.free_looks = 0
        return kept


def _is_refuted(estimate: Estimate) -> bool:
    total = estimate.evidence.total
    is_rare = total.hits < _REFUTED_SHARE * (total.hits + total.misses)
    return is_rare and estimate.evidence.viewpoints_with_misses >= _REFUTING_VIEWPOINTS and not estimate.is_edited
