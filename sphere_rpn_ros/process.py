"""Starts and ends a program that runs ROS nodes."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Timer

import rclpy
from rclpy.signals import SignalHandlerOptions

from .dds import use_large_cloud_profile

_GRACE = 1.2  # seconds from a signal to the end, even in the middle of compiling or of a huge cloud


@contextmanager
def ros_process() -> Iterator[Event]:
    """Yields an event that SIGINT and SIGTERM set."""
    stop = Event()

    def on_signal(*_: object) -> None:
        stop.set()
        timer = Timer(_GRACE, os._exit, [0])
        timer.daemon = True
        timer.start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    use_large_cloud_profile()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stop
    finally:
        rclpy.try_shutdown()
