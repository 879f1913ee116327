"""How the node is doing, for /diagnostics and the log."""

import time
import traceback
from collections import deque
from statistics import median
from threading import Lock
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from sphere_rpn_core import InputError

_WINDOW = 5.0  # seconds over which the rate is taken, and for which a problem shows
_REPEAT = 30.0  # seconds before the log repeats a kind of problem


class _Timing(NamedTuple):
    """Of one frame, in seconds."""

    published: float
    delay: float
    detecting: float


class Health:
    """Any thread may use it."""

    def __init__(self, logger: Any) -> None:
        self.received = self.published = self.dropped = self.refused = self.failed = 0
        self._logger = logger
        self._lock = Lock()
        self._recent: deque[_Timing] = deque(maxlen=1000)
        self._problems: dict[str, tuple[float, bytes, str]] = {}
        self._logged: dict[str, float] = {}

    def frame_published(self, arrived: float, detecting: float) -> None:
        now = time.monotonic()
        with self._lock:
            self.published += 1
            self._recent.append(_Timing(now, now - arrived, detecting))

    def frame_failed(self, sensor: str, error: Exception) -> bool:
        """Returns whether the fault is the node's, not the frame's."""
        if isinstance(error, InputError):
            with self._lock:
                self.refused += 1
            self.problem(f"refused {sensor}", f"refused a frame on {sensor}: {error}")
            return False
        with self._lock:
            self.failed += 1
        trace = "".join(traceback.format_exception(error))
        self.problem("failed", f"lost a frame on {sensor}: {error!r}", DiagnosticStatus.ERROR, trace)
        return True

    def callback_failed(self, error: Exception) -> None:
        trace = "".join(traceback.format_exception(error))
        self.problem(f"callback {type(error).__name__}", f"a callback failed: {error!r}", DiagnosticStatus.ERROR, trace)

    def frames_dropped(self, count: int) -> None:
        with self._lock:
            self.dropped += count

    def problem(self, kind: str, text: str, level: bytes = DiagnosticStatus.WARN, detail: str = "") -> None:
        now = time.monotonic()
        with self._lock:
            self._problems[kind] = (now, level, text)
            if now < self._logged.get(kind, -_REPEAT) + _REPEAT:
                return
            self._logged[kind] = now
        self._logger.warning(f"{text}\n{detail}".strip())

    def solved(self, kind: str) -> None:
        with self._lock:
            self._problems.pop(kind, None)

    def status(self, name: str, facts: dict[str, str]) -> DiagnosticStatus:
        since = time.monotonic() - _WINDOW
        with self._lock:
            recent = [each for each in self._recent if each.published > since]
            problems = [(level, text) for when, level, text in self._problems.values() if when > since]
        rate = len(recent) / _WINDOW
        if len(recent) > 1:
            rate = (len(recent) - 1) / (recent[-1].published - recent[0].published)
        figures = {
            "rate_hz": f"{rate:.1f}",
            "delay_ms": _median_milliseconds([each.delay for each in recent]),
            "detect_ms": _median_milliseconds([each.detecting for each in recent]),
        }
        counts = {key: str(getattr(self, key)) for key in ("received", "published", "dropped", "refused", "failed")}
        return DiagnosticStatus(
            name=name,
            hardware_id=facts.get("device", ""),
            level=max((level for level, _ in problems), default=DiagnosticStatus.OK),
            message="; ".join(text for _, text in problems) or ("detecting" if recent else facts["state"]),
            values=[KeyValue(key=key, value=value) for key, value in (facts | figures | counts).items()],
        )


def _median_milliseconds(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):.1f}" if seconds else ""
