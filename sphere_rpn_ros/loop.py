"""Runs one callback group of a node in a thread of its own, as rclcpp's executors can.

rclpy's multi-threaded executor could also keep two groups apart, but it spins while one of them is busy, and it
passes every message from one thread to another.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

Result = TypeVar("Result")

_CHECK_PERIOD = 0.1  # seconds; a signal does not wake an executor
_ENTITIES = ("subscriptions", "timers", "clients", "services", "guards", "waitables")


class _PartOfNode:
    """What an executor sees of a node: the entities of one group."""

    def __init__(self, node: Node, group: CallbackGroup) -> None:
        self._node = node
        self._group = group

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._node, name)
        if name in _ENTITIES:
            return [entity for entity in list(value) if entity.callback_group is self._group]
        return value


class Loop:
    def __init__(self, node: Node, group: CallbackGroup, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._is_stopping = False
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(_PartOfNode(node, group))

    def run(self, until: Callable[[], bool] | None = None) -> None:
        while not self._is_stopping and not (until and until()):
            try:
                self._executor.spin_once(None if until is None else _CHECK_PERIOD)
            except Exception as error:  # whatever it is, it must cost this callback alone
                self._on_error(error)

    def stop(self) -> None:
        self._is_stopping = True
        self._executor.create_task(lambda: None)  # `spin_once` returns only after some work

    def call(self, function: Callable[[], Result]) -> Result:
        """From another thread: runs `function` between two callbacks of this loop, and waits for it."""
        outcome: Future[Result] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(function())
            except Exception as error:  # the caller gets it
                outcome.set_exception(error)

        self._executor.create_task(attempt)
        return outcome.result()
