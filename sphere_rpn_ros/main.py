"""The `detector_node` program.

It exits with status 2 if it cannot start for a reason that will not go away, and with 1 if a restart may help.
"""

import gc
import sys
import traceback
from contextlib import ExitStack
from threading import Event

from rclpy.exceptions import ParameterException

from sphere_rpn_core import InputError

from .process import ros_process

_TRY_AGAIN = 1
_GIVE_UP = 2
_PASSING_CAUSES = ("out of memory", "CUDA", "error creating node")  # the last when DDS finds no network yet


def main() -> int:
    with ExitStack() as stack:
        try:
            stop = stack.enter_context(ros_process())
        except RuntimeError as error:
            print(f"detector_node cannot start with these ROS arguments: {error}", file=sys.stderr)
            return _GIVE_UP
        return _run(stop, stack)


def _run(stop: Event, stack: ExitStack) -> int:
    gc.disable()  # imports leave little garbage, and looking for it is a quarter of the start
    from .node import DetectorNode  # slow to import, so signals are caught first

    gc.freeze()
    gc.enable()
    try:
        node = DetectorNode()
        stack.callback(node.destroy_node)
        node.start()
    except ImportError:
        raise  # the program's script explains these
    except Exception as error:
        return _report(error)
    gc.collect()
    gc.freeze()  # or each full collection walks all of torch and Numba, and holds up a frame
    node.control_loop.run(until=lambda: stop.is_set() or node.broken)
    status = 0
    if node.broken:
        node.get_logger().fatal("the worker cannot recover; exiting so that launch can start the node again")
        status = _TRY_AGAIN
    node.on_shutdown(None)
    return status


def _report(error: Exception) -> int:
    if isinstance(error, InputError | ParameterException | OSError):
        print(f"detector_node cannot start: {error}", file=sys.stderr)
        return _GIVE_UP
    print("detector_node cannot start:", "".join(traceback.format_exception(error)), sep="\n", file=sys.stderr)
    may_pass = isinstance(error, MemoryError) or any(cause in str(error) for cause in _PASSING_CAUSES)
    return _TRY_AGAIN if may_pass else _GIVE_UP
