import os
import shutil
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")


@pytest.mark.parametrize(
    ("variables", "profile"),
    [
        ({}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastdds_loopback.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, "fastdds_loopback.xml"),
        ({"FASTDDS_DEFAULT_PROFILES_FILE": "/own.xml"}, "own.xml"),
    ],
)
def test_a_drivers_profile_keeps_a_confined_computer_confined(variables, profile):
    if shutil.disk_usage("/dev/shm").free < 256 << 20:
        pytest.skip("too little shared memory for any profile")
    unset = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "FAST"))}
    command = [sys.executable, "-m", "sphere_rpn_ros.dds", "printenv", "FASTDDS_DEFAULT_PROFILES_FILE"]
    assert subprocess.check_output(command, env=unset | variables, text=True).strip().endswith(f"/{profile}")


@pytest.mark.parametrize(
    ("variables", "expected"), [({}, "SocketReceiveBufferSize"), ({"CYCLONEDDS_URI": "file:///own.xml"}, "own.xml")]
)
def test_cyclone_gets_a_larger_buffer_unless_the_user_has_configured_it(variables, expected):
    unset = {name: value for name, value in os.environ.items() if name != "CYCLONEDDS_URI"}
    command = [sys.executable, "-m", "sphere_rpn_ros.dds", "printenv", "CYCLONEDDS_URI"]
    assert expected in subprocess.check_output(command, env=unset | variables, text=True)
