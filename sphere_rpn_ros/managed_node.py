"""A lifecycle node with two threads, which no request can end and which a lifecycle manager can take over.

Whatever is created on the node runs in the control thread, which is the main one, and may be slow. What is created
in `input_group` runs in the input thread, which never waits for the other.
"""

from collections.abc import Callable
from functools import partial
from threading import Thread
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from .bond import HEARTBEAT_PERIOD, Bond
from .health import Health
from .loop import Loop

Handler = Callable[[Any, Any], Any]

_LABELS = {
    Transition.TRANSITION_CONFIGURE: "configure",
    Transition.TRANSITION_CLEANUP: "cleanup",
    Transition.TRANSITION_ACTIVATE: "activate",
    Transition.TRANSITION_DEACTIVATE: "deactivate",
    Transition.TRANSITION_UNCONFIGURED_SHUTDOWN: "shutdown",
    Transition.TRANSITION_INACTIVE_SHUTDOWN: "shutdown",
    Transition.TRANSITION_ACTIVE_SHUTDOWN: "shutdown",
}
_TRANSITIONS = {  # the states in which each is open, and the state that it leads to
    "configure": (("unconfigured",), "inactive"),
    "cleanup": (("inactive",), "unconfigured"),
    "activate": (("inactive",), "active"),
    "deactivate": (("active",), "inactive"),
    "shutdown": (("unconfigured", "inactive", "active"), "finalized"),
}


class ManagedNode(LifecycleNode):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.health = Health(self.get_logger())
        self.input_group = MutuallyExclusiveCallbackGroup()
        self.input_loop = Loop(self, self.input_group, self.health.callback_failed)
        self.control_loop = Loop(self, self.default_callback_group, self.health.callback_failed)
        self._input_thread = Thread(target=self.input_loop.run, name="input", daemon=True)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._bond = Bond(self)
        self.every(HEARTBEAT_PERIOD, self._bond.beat, self.input_group)

        # rclpy makes the lifecycle's services without `create_service`, and raises on a transition that is not open.
        services = {service.srv_type: service for service in self.services}
        self._get_state = partial(services[GetState].callback, GetState.Request())
        change_state = services[ChangeState]
        change_state.callback = self._guarded(partial(self._change_state, change_state.callback))

    def every(self, seconds: float, callback: Callable[[], None], group: Any = None) -> None:
        """A timer that also runs while simulated time stands still."""
        self.create_timer(seconds, callback, callback_group=group, clock=self._steady)

    def create_service(self, kind: Any, name: str, callback: Handler, **options: Any) -> Any:
        """Its caller gets an answer whatever is raised. The parameters' services are made here too."""
        return super().create_service(kind, name, self._guarded(callback), **options)

    def start_input_thread(self) -> None:
        self._input_thread.start()

    def destroy_node(self) -> None:
        self.input_loop.stop()
        if self._input_thread.is_alive():
            self._input_thread.join()
        super().destroy_node()

    def _guarded(self, handler: Handler) -> Handler:
        def answer(request: Any, response: Any) -> Any:
            try:
                return handler(request, response)
            except Exception as error:  # whatever it is, it must cost this request alone
                self.health.callback_failed(error)
                failure = type(response)()
                if hasattr(failure, "message"):
                    failure.message = f"{type(error).__name__}: {error}"
                return failure

        return answer

    def lifecycle_state(self) -> str:
        return str(self._get_state(GetState.Response()).current_state.label)

    def _change_state(self, rclpy_handler: Handler, request: Any, response: Any) -> Any:
        """A manager cannot know that the node has started by itself, so what counts is the state that it asks for."""
        label = request.transition.label or _LABELS.get(request.transition.id, str(request.transition.id))
        open_in, goal = _TRANSITIONS.get(label, ((), None))
        state = self.lifecycle_state()
        if label == "configure" and state == "active":
            self.get_logger().info("asked to configure while active: inactive until asked to activate")
            response.success = self.trigger_deactivate() == TransitionCallbackReturn.SUCCESS
        elif state == goal:
            response.success = True
        elif state in open_in:
            request.transition = Transition(label=label)
            response = rclpy_handler(request, response)
        else:
            self.get_logger().warning(f"transition {label} is not possible while {state}")

        if self.lifecycle_state() != "active":
            self._bond.end()
        elif label == "activate":
            self._bond.form()
        return response
