"""The one thread that runs the network. It takes the newest frame of each sensor, as one batch."""

from collections.abc import Callable
from threading import Condition, Thread
from typing import NamedTuple

from sphere_rpn_core.sensors.frame import DetectedFrame, PosedFrame
from sphere_rpn_core.sparse.engine import DeviceLostError
from sphere_rpn_core.util.runtime import tune_process

from .health import Health

_GIVE_UP_AFTER = 10  # frames in a row that fail through no fault of their own


class Job(NamedTuple):
    posed: PosedFrame
    arrived: float  # on the monotonic clock


class Worker(Thread):
    def __init__(
        self,
        process: Callable[[list[PosedFrame]], list[DetectedFrame]],
        deliver: Callable[[DetectedFrame, float], None],
        health: Health,
        threads: int,
    ) -> None:
        super().__init__(name="detector", daemon=True)
        self._process = process
        self._deliver = deliver
        self._health = health
        self._threads = threads
        self._waiting: dict[str, Job] = {}
        self._changed = Condition()
        self._stopping = False
        self._failures = 0

    def submit(self, job: Job) -> None:
        """Never waits for inference."""
        with self._changed:
            if job.posed.frame.sensor in self._waiting:
                self._health.frames_dropped(1)
            self._waiting[job.posed.frame.sensor] = job
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self.join()

    def run(self) -> None:
        tune_process(self._threads)
        while self._failures < _GIVE_UP_AFTER:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                jobs = list(self._waiting.values())
                self._waiting.clear()
            self._attempt(jobs)

    def _attempt(self, jobs: list[Job]) -> None:
        try:
            results = self._process([job.posed for job in jobs])
        except Exception as error:  # whatever it is, such as a full GPU, it must cost this frame alone
            if len(jobs) == 1:
                self._fail(jobs[0], error)
                return
            results = []
        if not results:
            for job in jobs:
                self._attempt([job])
            return
        for job, result in zip(jobs, results, strict=True):
            try:
                self._deliver(result, job.arrived)
                self._failures = 0
            except Exception as error:
                self._fail(job, error)

    def _fail(self, job: Job, error: Exception) -> None:
        self._failures += self._health.frame_failed(job.posed.frame.sensor, error)
        if isinstance(error, DeviceLostError):  # only a new process can help, and that takes the next engine
            self._failures = _GIVE_UP_AFTER
