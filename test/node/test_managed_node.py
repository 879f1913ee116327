"""The node's two threads, and what happens when a callback is slow or raises."""

from threading import Event, Thread

import pytest

rclpy = pytest.importorskip("rclpy")
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from std_msgs.msg import Empty  # noqa: E402
from std_srvs.srv import Trigger  # noqa: E402

from benchmarks.client import start_ros  # noqa: E402
from sphere_rpn_ros.managed_node import ManagedNode  # noqa: E402

PATIENCE = 30  # seconds


@pytest.fixture
def node():
    start_ros()
    node = ManagedNode("managed")
    node.control = Thread(target=node.control_loop.run)
    yield node
    node.control_loop.stop()
    node.control.join()
    node.destroy_node()


def start(node):
    node.start_input_thread()
    node.control.start()


def answer_of(service):
    caller = rclpy.create_node("caller")
    client = caller.create_client(Trigger, service)
    assert client.wait_for_service(PATIENCE)
    future = client.call_async(Trigger.Request())
    rclpy.spin_until_future_complete(caller, future, SingleThreadedExecutor(), PATIENCE)
    caller.destroy_node()
    return future.result()


def test_input_goes_on_during_a_slow_service(node):
    heard = Event()
    publisher = node.create_publisher(Empty, "input", 1)
    node.create_subscription(Empty, "input", lambda _: heard.set(), 1, callback_group=node.input_group)

    def wait_for_input(_, response):
        publisher.publish(Empty())
        response.success = heard.wait(PATIENCE)
        return response

    node.create_service(Trigger, "slow", wait_for_input)
    start(node)
    assert answer_of("slow").success


def test_whatever_raises_costs_one_callback(node):
    calls = []
    third_call = Event()

    def fail(*_):
        raise MemoryError("no room")

    def count_and_fail():
        calls.append(None)
        if len(calls) == 3:
            third_call.set()
        fail()

    node.create_service(Trigger, "failing", fail)
    node.every(0.02, fail)
    node.every(0.02, count_and_fail, node.input_group)
    start(node)
    assert third_call.wait(PATIENCE)
    answer = answer_of("failing")
    assert (answer.success, answer.message) == (False, "MemoryError: no room")
    assert "no room" in node.health.status("", {"state": ""}).message
