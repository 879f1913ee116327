"""The parameters of the inputs and their transforms."""

from dataclasses import dataclass

from ..util.parameters import Parameters, parameter


@dataclass(frozen=True)
class SensorParameters(Parameters):
    points: str = parameter("points", "Cloud topics, separated by commas.", live=False)
    max_rate: float = parameter(0.0, "Detections a second for each sensor; 0 for no limit.", (0.0, 1000.0))
    fuse_frames: int = parameter(1, "How many recent frames to detect in together. Needs odometry.", (1, 50))
    map_frame: str = parameter("map", "The fixed frame, once it appears.", live=False)
    odom_frame: str = parameter("odom", "The fixed frame until then.", live=False)
    base_frame: str = parameter("base_link", "The robot's frame.", live=False)
    footprint_frame: str = parameter("base_footprint", "A frame on the floor, used if it exists.", live=False)
    transform_wait: float = parameter(0.2, "Seconds that a cloud may wait for its transforms.", (0.0, 2.0))
