"""The parameters of the object map."""

from dataclasses import dataclass

from ..util.parameters import Parameters, parameter


@dataclass(frozen=True)
class MapParameters(Parameters):
    max_objects: int = parameter(
        10_000, "The size of the object map. A new object then replaces the one seen longest ago.", (1, 100_000)
    )
    map_file: str = parameter("", "A file from which the object map is loaded, and in which it is kept.", live=False)
    respawn_dir: str = parameter(
        "", "A private folder in which the object map outlives a crash; the launch file makes one.", live=False
    )
