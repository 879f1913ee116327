"""Stamps, which are integer nanoseconds throughout the package."""

from typing import Any

SECOND = 1_000_000_000
# A message that is older than this means that the clock has restarted, as when a bag loops or a simulator resets.
_MAX_OUT_OF_ORDER = SECOND


def nanoseconds(stamp: Any) -> int:
    """From a builtin_interfaces/Time."""
    return int(stamp.sec) * SECOND + int(stamp.nanosec)


def jumped_back(stamp: int, latest: int) -> bool:
    """Whether `stamp` is too far behind the `latest` stamp of its source to be merely late."""
    return stamp < latest - _MAX_OUT_OF_ORDER
