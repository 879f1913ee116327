"""The `detector_node` program."""

import gc
import sys

from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn

from sphere_rpn_core import InputError

from .process import ros_process


def main() -> int:
    with ros_process() as stop:
        from .node import DetectorNode  # slow to import, so signals are caught first

        try:
            node = DetectorNode()
        except (InputError, ParameterException) as error:
            print(f"detector_node: {error}", file=sys.stderr)
            return 2
        if any(step() != TransitionCallbackReturn.SUCCESS for step in (node.trigger_configure, node.trigger_activate)):
            return 2
        gc.collect()
        gc.freeze()  # or each full collection walks all of torch and Numba, and holds up a frame
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set() and not node.broken:
            executor.spin_once()
        if broken := node.broken:
            node.get_logger().fatal("the worker cannot recover; exiting so that launch can start the node again")
        node.on_shutdown(None)
        node.destroy_node()
        return int(broken)
