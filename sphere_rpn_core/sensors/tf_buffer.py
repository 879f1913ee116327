"""The tree of coordinate frames over time, as tf2 keeps it. Times are integer nanoseconds."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.rigid import pose_matrix
from ..util.arrays import Array
from ..util.time import SECOND, jumped_back, nanoseconds

_HISTORY = 30 * SECOND
_MAX_SAMPLES = 20_000  # of one link


class NotConnectedError(LookupError):
    """No chain of transforms joins two frames."""


class OutOfTimeError(LookupError):
    """A chain exists, but not at that time. `nearest` is the closest time that it has."""

    def __init__(self, frame: str, wanted: int, nearest: int) -> None:
        super().__init__(
            f"the cloud is stamped {wanted / SECOND:.3f}, and the nearest transform of {frame} {nearest / SECOND:.3f}"
        )
        self.wanted, self.nearest = wanted, nearest


class _Sample(NamedTuple):
    stamp: int
    values: tuple[float, ...]  # translation, then the quaternion x y z w


@dataclass
class _Link:
    parent: str
    static: bool
    samples: list[_Sample] = field(default_factory=list)

    def goes_on_with(self, parent: str, stamp: int) -> bool:
        return not self.static and parent == self.parent and not jumped_back(stamp, self.samples[-1].stamp)


class TransformBuffer:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lock = Lock()

    def read(self, message: Any, static: bool) -> None:
        """Takes in a tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            values = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
            self.add(stamped.header.frame_id, stamped.child_frame_id, nanoseconds(stamped.header.stamp), values, static)

    def add(self, parent: str, child: str, stamp: int, values: tuple[float, ...], static: bool = False) -> None:
        """Like tf2, ignores a transform that is not finite or not a rotation."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        sound = abs(sum(values)) < np.inf and 0.9 < sum(v * v for v in values[3:]) < 1.1
        if parent == child or not (parent and child and sound):
            return
        with self._lock:
            link = self._links.get(child)
            if static or link is None or not link.goes_on_with(parent, stamp):
                link = self._links[child] = _Link(parent, static)
            insort(link.samples, _Sample(stamp, values))
            stale = bisect_left(link.samples, (link.samples[-1].stamp - _HISTORY,))
            del link.samples[: max(stale, len(link.samples) - _MAX_SAMPLES)]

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

    def lookup(self, target: str, source: str, stamp: int, nearest: bool = False) -> Array:
        """(4, 4) that takes points from `source` into `target`. With `nearest`, the closest time in history will do."""
        with self._lock:
            down, up = self._chain(target), self._chain(source)
            if down[-1] != up[-1]:
                raise NotConnectedError(f"no transforms join {source} to {target}")
            poses = [np.eye(4), np.eye(4)]
            for side, (own, other) in enumerate(((down, up), (up, down))):
                for frame in own:
                    if frame not in other:
                        poses[side] = self._at(frame, stamp, nearest) @ poses[side]
        return np.asarray(np.linalg.solve(*poses))

    def _chain(self, frame: str) -> list[str]:
        chain = [frame.lstrip("/")]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _at(self, frame: str, stamp: int, nearest: bool) -> Array:
        link = self._links[frame]
        held = min(max(stamp, link.samples[0].stamp), link.samples[-1].stamp)
        if held != stamp and not (link.static or nearest):
            raise OutOfTimeError(frame, stamp, held)
        index = bisect_left(link.samples, (held,))
        if link.samples[index].stamp == held:
            return pose_matrix(link.samples[index].values)
        (start, before), (end, after) = link.samples[index - 1 : index + 1]
        share = (held - start) / (end - start)
        first, second = Rotation.from_quat(before[3:]), Rotation.from_quat(after[3:])
        turn = first * Rotation.from_rotvec(share * (first.inv() * second).as_rotvec())
        return pose_matrix([*(np.multiply(before[:3], 1 - share) + np.multiply(after[:3], share)), *turn.as_quat()])
