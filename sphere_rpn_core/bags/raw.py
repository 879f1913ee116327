"""A message as a bag stores it."""

from typing import NamedTuple

CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSFORMS = "tf2_msgs/msg/TFMessage"


class Raw(NamedTuple):
    topic: str
    kind: str  # package/msg/Name
    time: int  # when it was recorded, in nanoseconds
    data: bytes
    ros1: bool


def type_name(recorded: str) -> str:
    """As ROS 2 writes it."""
    package = recorded.partition("/")[0]
    name = recorded.rpartition("/")[2]
    return TRANSFORMS if name == "tfMessage" else f"{package}/msg/{name}"
