"""The node under Nav2's lifecycle manager."""

import pytest
from launching import started

# isort: split
pytest.importorskip("nav2_msgs")
import cameras
from live import running
from nav2_msgs.srv import ManageLifecycleNodes

BOND_TIMEOUT = 4.0  # seconds


def test_the_manager_starts_watches_pauses_and_resumes_it():
    with running("image_model:=none") as live:
        program = ("ros2", "run", "nav2_lifecycle_manager", "lifecycle_manager", "--ros-args")
        names = ("-r", f"__ns:={live.namespace}", "-r", "__node:=manager")
        with started(*program, *names, "-p", "node_names:=[sphere_rpn]", "-p", "autostart:=true") as manager:
            manager.until(lambda: "Managed nodes are active" in manager.log() or "Failed" in manager.log())
            live.pause(1.5 * BOND_TIMEOUT)
            service = f"{live.namespace}/manager/manage_nodes"
            for command, state in (("PAUSE", "inactive"), ("RESUME", "active"), ("RESET", "unconfigured")):
                number = getattr(ManageLifecycleNodes.Request, command)
                assert live.call(ManageLifecycleNodes, service, command=number).success, manager.log()
                assert live.state() == state
            assert live.call(ManageLifecycleNodes, service, command=0).success
            assert live.detect_images(live.depth_camera(cameras.realsense())).detections
            assert "ERROR" not in manager.log()
            live.process.kill()
            manager.until(lambda: "SERVER sphere_rpn IS DOWN" in manager.log())
