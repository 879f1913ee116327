"""The tree of coordinate frames over time, as tf2 keeps it. Times are integer nanoseconds, and 0 means the latest."""

from bisect import bisect_left
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..geometry.rigid import pose_matrix
from ..util.arrays import Array
from ..util.time import SECOND, jumped_back, nanoseconds

_HISTORY = 30 * SECOND
_MAX_SAMPLES = 20_000  # of one link
_UNIT_TOLERANCE = 0.1  # of a quaternion's squared length
# Late transforms are a restarted clock once this many have come in a row, over this long.
_RESTART_SAMPLES = 3
_RESTART_SPAN = SECOND


class NotConnectedError(LookupError):
    """No chain of transforms joins two frames."""


class OutOfTimeError(LookupError):
    """A chain exists, but not at that time. `nearest` is the closest time that it has."""

    def __init__(self, frame: str, wanted: int, nearest: int) -> None:
        super().__init__(
            f"the cloud is stamped {wanted / SECOND:.3f}, and the nearest transform of {frame} {nearest / SECOND:.3f}"
        )
        self.wanted = wanted
        self.nearest = nearest


class _Sample(NamedTuple):
    stamp: int
    values: tuple[float, ...]  # translation, then the quaternion x y z w


class _Link:
    """A frame's poses in its parent. tf2 learns from /clock that time has jumped back; this tells from the stamps."""

    def __init__(self, parent: str, first: _Sample, static: bool) -> None:
        self.parent = parent
        self.fixed = pose_matrix(first.values) if static else None
        self.samples = [first]
        self._late: list[_Sample] = []  # those since the last that was on time

    def add(self, sample: _Sample) -> None:
        if jumped_back(sample.stamp, self.samples[-1].stamp):
            _insert(self._late, sample)
        else:
            self._late.clear()
        _insert(self.samples, sample)
        if len(self._late) >= _RESTART_SAMPLES and self._late[-1].stamp - self._late[0].stamp > _RESTART_SPAN:
            self.samples = self._late
            self._late = []

    def history_at(self, stamp: int) -> list[_Sample]:
        """Until a restart is certain, the late samples serve the times near them. A single one changes nothing."""
        late = self._late
        if late and stamp < late[-1].stamp + _RESTART_SPAN and (len(late) > 1 or stamp < self.samples[0].stamp):
            return late
        return self.samples


def _insert(samples: list[_Sample], sample: _Sample) -> None:
    index = bisect_left(samples, (sample.stamp,))
    is_repeated = index < len(samples) and samples[index].stamp == sample.stamp
    samples[index : index + is_repeated] = [sample]
    stale = bisect_left(samples, (samples[-1].stamp - _HISTORY,))
    del samples[: max(stale, len(samples) - _MAX_SAMPLES)]


class TransformBuffer:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child
        self._lock = Lock()

    def read(self, message: Any, static: bool) -> None:
        """Takes in a tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            shift = stamped.transform.translation
            turn = stamped.transform.rotation
            values = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
            self.add(stamped.header.frame_id, stamped.child_frame_id, nanoseconds(stamped.header.stamp), values, static)

    def add(self, parent: str, child: str, stamp: int, values: tuple[float, ...], static: bool = False) -> None:
        """Like tf2, ignores a transform that is not finite or not a rotation."""
        parent = parent.lstrip("/")
        child = child.lstrip("/")
        is_finite = abs(sum(values)) < np.inf
        is_rotation = abs(sum(value * value for value in values[3:]) - 1) < _UNIT_TOLERANCE
        if parent == child or not (parent and child and is_finite and is_rotation):
            return
        sample = _Sample(stamp, values)
        with self._lock:
            link = self._links.get(child)
            if static or link is None or link.fixed is not None or link.parent != parent:
                self._links[child] = _Link(parent, sample, static)
            else:
                link.add(sample)

    def has(self, frame: str) -> bool:
        frame = frame.lstrip("/")
        with self._lock:
            return frame in self._links or any(link.parent == frame for link in self._links.values())

    def connects(self, first: str, second: str) -> bool:
        with self._lock:
            return self._chain(first)[-1] == self._chain(second)[-1]

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root of its tree."""
        with self._lock:
            return self._chain(frame)

    def loop_above(self, frame: str) -> list[str]:
        """The frames above this one that are their own ancestors, each followed by its parent. Empty in a tree."""
        with self._lock:
            return self._walk(frame)[1]

    def lookup(self, target: str, source: str, stamp: int, nearest: bool = False) -> Array:
        """(4, 4) that takes points from `source` into `target`. With `nearest`, the closest time in history will do."""
        with self._lock:
            above_target = self._chain(target)
            above_source = self._chain(source)
            if above_target[-1] != above_source[-1]:
                raise NotConnectedError(f"no transforms join {source} to {target}")
            target_side = [frame for frame in above_target if frame not in above_source]
            source_side = [frame for frame in above_source if frame not in above_target]
            stamp = stamp or self._latest_common_time([*target_side, *source_side])
            from_target = self._upward(target_side, stamp, nearest)
            from_source = self._upward(source_side, stamp, nearest)
        return np.asarray(np.linalg.solve(from_target, from_source))

    def _chain(self, frame: str) -> list[str]:
        return self._walk(frame)[0]

    def _walk(self, frame: str) -> tuple[list[str], list[str]]:
        """The chain to the root, and the loop if it meets one. No link of a loop is trusted: the chain ends there."""
        chain = [frame.lstrip("/")]
        while link := self._links.get(chain[-1]):
            if link.parent in chain:
                entry = chain.index(link.parent)
                return chain[: entry + 1], chain[entry:]
            chain.append(link.parent)
        return chain, []

    def _latest_common_time(self, frames: list[str]) -> int:
        links = [self._links[frame] for frame in frames]
        return min((link.samples[-1].stamp for link in links if link.fixed is None), default=0)

    def _upward(self, frames: list[str], stamp: int, nearest: bool) -> Array:
        """From the first of `frames` into the parent of the last."""
        pose = np.eye(4)
        for frame in frames:
            pose = self._pose_in_parent(frame, stamp, nearest) @ pose
        return pose

    def _pose_in_parent(self, frame: str, stamp: int, nearest: bool) -> Array:
        link = self._links[frame]
        if link.fixed is not None:
            return link.fixed
        if stamp == 0:
            return pose_matrix(link.samples[-1].values)
        samples = link.history_at(stamp)
        held = min(max(stamp, samples[0].stamp), samples[-1].stamp)
        if held != stamp and not nearest:
            raise OutOfTimeError(frame, stamp, held)
        index = bisect_left(samples, (held,))
        if samples[index].stamp == held:
            return pose_matrix(samples[index].values)
        return _interpolated(samples[index - 1], samples[index], held)


def _interpolated(before: _Sample, after: _Sample, stamp: int) -> Array:
    """Linear in position and spherical in rotation. SciPy's Slerp takes several times as long."""
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    first = np.array(before.values)
    second = np.array(after.values)
    cosine = first[3:] @ second[3:]
    angle = np.arccos(min(abs(cosine), 1.0))
    weights = np.array([1 - share, share])
    position = weights @ [first[:3], second[:3]]
    weights *= np.sinc(weights * angle / np.pi)
    quaternion = weights @ [first[3:], np.copysign(1, cosine) * second[3:]]  # the short way round
    return pose_matrix([*position, *quaternion])
