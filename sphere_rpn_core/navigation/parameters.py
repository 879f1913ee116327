"""The parameters of the outputs for navigation."""

from dataclasses import dataclass
from math import hypot

from ..util.parameters import Parameters, parameter

MAX_MEMORY = 3.5  # metres; more than the `raytrace_max_range` of config/nav2.yaml


@dataclass(frozen=True)
class NavigationParameters(Parameters):
    robot_radius: float = parameter(
        0.2, "Points this near to the robot's axis are its own body, in metres.", (0.0, 3.0)
    )
    robot_length: float = parameter(
        0.0, "Makes the body a rectangle this long and two radii wide; 0 for round.", (0.0, 6.0)
    )
    obstacle_min_height: float = parameter(0.05, "Metres above the floor at which `obstacles` begins.", (0.01, 1.0))
    obstacle_max_height: float = parameter(2.0, "Metres above the floor at which `obstacles` ends.", (0.1, 10.0))
    obstacle_range: float = parameter(5.0, "Metres from the sensor at which `obstacles` ends.", (0.5, 100.0))
    obstacle_memory: float = parameter(
        MAX_MEMORY, "Metres within which what has left the view stays in `obstacles`.", (0.0, MAX_MEMORY)
    )
    keepout_margins: str = parameter(
        "0.15, chair: 0.25", "Metres of graded cost beyond the robot's radius: for all, then by class."
    )

    @property
    def turning_radius(self) -> float:
        """Metres from the robot's axis to its farthest corner."""
        return hypot(self.robot_radius, self.robot_length / 2)
