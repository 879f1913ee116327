"""How the node is doing, for /diagnostics and the log."""

import time
import traceback
from collections import deque
from statistics import median
from threading import Lock
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from sphere_rpn_core import InputError

_WINDOW = 5.0  # seconds over which the rate is taken, and for which a problem shows
_REPEAT = 30.0  # seconds before the log repeats a kind of problem


class Health:
    def __init__(self, logger: Any) -> None:
        self.received = self.published = self.dropped = self.refused = self.failed = 0
        self._logger, self._lock = logger, Lock()
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=1000)  # when it left, delay, time detecting
        self._problems: dict[str, tuple[float, bytes, str]] = {}
        self._logged: dict[str, float] = {}

    def frame_published(self, arrived: float, detecting: float) -> None:
        now = time.monotonic()
        with self._lock:
            self.published += 1
            self._recent.append((now, now - arrived, detecting))

    def frame_failed(self, sensor: str, error: Exception) -> bool:
        """Returns whether the fault is the node's, not the frame's."""
        if isinstance(error, InputError):
            self.refused += 1
            self.problem(f"refused {sensor}", f"refused a cloud on {sensor}: {error}")
            return False
        self.failed += 1
        trace = "".join(traceback.format_exception(error))
        self.problem("failed", f"lost a cloud on {sensor}: {error!r}", DiagnosticStatus.ERROR, trace)
        return True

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
            recent = [each for each in self._recent if each[0] > since]
            problems = [(level, text) for when, level, text in self._problems.values() if when > since]
        rate = (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else len(recent) / _WINDOW
        figures = {"rate_hz": f"{rate:.1f}"}
        for key, column in (("delay_ms", 1), ("detect_ms", 2)):
            figures[key] = f"{1000 * median(each[column] for each in recent):.1f}" if recent else ""
        counts = {key: str(getattr(self, key)) for key in ("received", "published", "dropped", "refused", "failed")}
        return DiagnosticStatus(
            name=name,
            hardware_id=facts.get("device", ""),
            level=max((level for level, _ in problems), default=DiagnosticStatus.OK),
            message="; ".join(text for _, text in problems) or ("detecting" if recent else facts["state"]),
            values=[KeyValue(key=key, value=value) for key, value in (facts | figures | counts).items()],
        )
