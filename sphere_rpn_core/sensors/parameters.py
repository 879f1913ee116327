"""The parameters of the inputs and their transforms."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from ..util.parameters import Parameters, parameter
from ..util.text import split_csv

DEFAULT_POINTS = "points"
_DEPTH_UNITS = {"auto": None, "m": 1.0, "cm": 0.01, "mm": 0.001}


class NamedCamera(NamedTuple):
    """A camera's topics as the user gave them; one that is empty is to be found."""

    depth: str
    color: str
    info: str


@dataclass(frozen=True)
class SensorParameters(Parameters):
    points: str = parameter(DEFAULT_POINTS, "Cloud topics, separated by commas.", live=False)
    depth: str = parameter("", "Depth image topics, raw or compressed, separated by commas.", live=False)
    color: str = parameter("", "The color topic of each `depth`, or `none`; empty to find them.", live=False)
    camera_info: str = parameter("", "The CameraInfo topic of each `depth`; empty to find them.", live=False)
    depth_unit: str = parameter(
        "auto", "`m`, `cm`, `mm` or a number of metres; `auto` reads integers as mm and floats as m.", live=False
    )
    max_rate: float = parameter(0.0, "Detections a second for each sensor; 0 for no limit.", (0.0, 1000.0))
    fuse_frames: int = parameter(1, "How many recent frames to detect in together. Needs odometry.", (1, 50))
    map_frame: str = parameter("map", "The fixed frame, once it appears.", live=False)
    odom_frame: str = parameter("odom", "The fixed frame until then.", live=False)
    base_frame: str = parameter("base_link", "The robot's frame.", live=False)
    footprint_frame: str = parameter("base_footprint", "A frame on the floor, used if it exists.", live=False)
    transform_wait: float = parameter(0.2, "Seconds that a cloud may wait for its transforms.", (0.0, 2.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        _meters_per_unit(self.depth_unit)
        cameras = len(split_csv(self.depth)) or 1
        for name, topics in (("color", split_csv(self.color)), ("camera_info", split_csv(self.camera_info))):
            if topics not in ([], ["none"]) and len(topics) != cameras:
                raise InputError(f"{name} names {len(topics)} topic(s) for {cameras} camera(s); give one for each")

    @property
    def clouds(self) -> list[str]:
        """The cloud topics to listen to. Naming a camera replaces the default one."""
        points = split_csv(self.points)
        if self.cameras:
            return [] if points == [DEFAULT_POINTS] else points
        return points or [DEFAULT_POINTS]

    @property
    def cameras(self) -> list[NamedCamera]:
        return [self.camera_with(depth, index) for index, depth in enumerate(split_csv(self.depth))]

    @property
    def sensors(self) -> list[str]:
        """The name of each input, in the order in which their outputs are numbered."""
        return [*self.clouds, *split_csv(self.depth)]

    @property
    def meters_per_depth_unit(self) -> float | None:
        """None for ROS's convention."""
        return _meters_per_unit(self.depth_unit)

    def camera_with(self, depth: str, index: int = 0) -> NamedCamera:
        colors = split_csv(self.color) or [""]
        infos = split_csv(self.camera_info) or [""]
        return NamedCamera(depth, colors[index % len(colors)], infos[index % len(infos)])


def _meters_per_unit(text: str) -> float | None:
    name = text.strip().lower() or "auto"
    if name in _DEPTH_UNITS:
        return _DEPTH_UNITS[name]
    try:
        meters = float(name)
    except ValueError:
        meters = math.nan
    if not 0 < meters < math.inf:
        raise InputError(f"depth_unit is {text!r}; it must be auto, m, cm, mm or a number of metres, such as 0.0002")
    return meters
