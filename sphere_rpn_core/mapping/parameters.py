"""The parameters of the object map."""

from dataclasses import dataclass

from ..util.parameters import Parameters, parameter


@dataclass(frozen=True)
class MapParameters(Parameters):
    max_objects: int = parameter(1000, "The size of the object map; the weakest objects go first.", (1, 100_000))
