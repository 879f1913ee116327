"""Every setting of the pipeline, declared once. The node makes its parameters from these."""

from dataclasses import dataclass, field, fields
from typing import Any

from ..choices import ENGINES, MIN_SCORE
from ..errors import InputError


def setting(default: Any, description: str, limits: tuple[Any, ...] | None = None, live: bool = True) -> Any:
    """`limits` is a range of numbers or a choice of words. A `live` setting may change while the node runs."""
    return field(default=default, metadata={"description": description, "limits": limits, "live": live})


@dataclass(frozen=True)
class Settings:
    points: str = setting("points", "Cloud topics, separated by commas.", live=False)
    weights: str = setting("", "A weights file; empty for the shipped one.", live=False)
    device: str = setting("auto", "`auto`, `cpu`, `cuda` or `cuda:N`.", live=False)
    engine: str = setting("auto", "What runs the network.", ("auto", *ENGINES), live=False)
    threads: int = setting(0, "CPU threads for the network; 0 for half of the cores.", (0, 1024), live=False)
    min_score: float = setting(MIN_SCORE, "Objects that score lower are left out.", (0.0, 1.0))
    classes: str = setting("", "Classes to report, separated by commas; empty for all.")
    max_range: float = setting(
        0.0, "Objects farther from the sensor are left out, in metres; 0 for no limit.", (0.0, 1000.0)
    )
    max_rate: float = setting(0.0, "Detections a second for each sensor; 0 for no limit.", (0.0, 1000.0))
    bbox: str = setting("sphere", "What `bbox` holds in `detections`: the sphere, or the tight box.", ("sphere", "box"))
    fuse_frames: int = setting(1, "How many recent frames to detect in together. Needs odometry.", (1, 50))
    map_frame: str = setting("map", "The fixed frame, once it appears.", live=False)
    odom_frame: str = setting("odom", "The fixed frame until then.", live=False)
    base_frame: str = setting("base_link", "The robot's frame.", live=False)
    footprint_frame: str = setting("base_footprint", "A frame on the floor, used if it exists.", live=False)
    transform_wait: float = setting(0.2, "Seconds that a cloud may wait for its transforms.", (0.0, 2.0))
    robot_radius: float = setting(0.2, "Points this near to the robot's axis are its own body, in metres.", (0.0, 3.0))
    robot_length: float = setting(
        0.0, "Makes the body a rectangle this long and two radii wide; 0 for round.", (0.0, 6.0)
    )
    obstacle_min_height: float = setting(0.05, "Metres above the floor at which `obstacles` begins.", (0.01, 1.0))
    obstacle_max_height: float = setting(2.0, "Metres above the floor at which `obstacles` ends.", (0.1, 10.0))
    obstacle_range: float = setting(5.0, "Metres from the sensor at which `obstacles` ends.", (0.5, 100.0))
    keepout_margins: str = setting(
        "0.15, chair: 0.25", "Metres of graded cost around footprints: for all, then by class."
    )
    max_objects: int = setting(1000, "The size of the object map; the weakest objects go first.", (1, 100_000))

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, limits = getattr(self, declared.name), declared.metadata["limits"]
            if limits and not (value in limits if isinstance(value, str) else limits[0] <= value <= limits[1]):
                allowed = " or ".join(limits) if isinstance(value, str) else f"from {limits[0]} to {limits[1]}"
                raise InputError(f"{declared.name} is {value!r}; it must be {allowed}")


KINDS: dict[str, type] = {declared.name: type(declared.default) for declared in fields(Settings)}


def listed(text: str) -> list[str]:
    """The items of a setting that is separated by commas."""
    return [item.strip() for item in text.split(",") if item.strip()]
