"""Gives DDS room for large clouds, unless the user has configured it.

`python3 -m sphere_rpn_ros.dds COMMAND...` runs a camera's driver with the same profile as the node.
"""

import os
import shutil
import sys
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

_USERS_OWN = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
)
_ROOM_NEEDED = 256 << 20  # containers often have only 64 MB of shared memory
# Cyclone asks for 1 MB, which a best-effort cloud overflows. With `max` it takes as much of this as the kernel allows.
_CYCLONE_CONFIG = '<CycloneDDS><Domain><Internal><SocketReceiveBufferSize max="16MB"/></Internal></Domain></CycloneDDS>'


def use_large_cloud_profile() -> None:
    """Call before `rclpy.init`."""
    os.environ.setdefault("CYCLONEDDS_URI", _CYCLONE_CONFIG)
    _use_fast_dds_profile()


def _use_fast_dds_profile() -> None:
    if any(os.environ.get(name) for name in _USERS_OWN) or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return
    if not Path("/dev/shm").is_dir() or shutil.disk_usage("/dev/shm").free < _ROOM_NEEDED:
        return
    # A profile's transports are added to those that ROS sets up, so an open one would undo these settings.
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        and not os.environ.get("ROS_STATIC_PEERS")
    )
    profile = Path(
        get_package_share_directory("sphere_rpn_ros"), "config", "fastdds_loopback.xml" if confined else "fastdds.xml"
    )
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(profile)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: python3 -m sphere_rpn_ros.dds COMMAND...")
    use_large_cloud_profile()
    os.execvp(sys.argv[1], sys.argv[1:])
