"""How a package declares its parameters. The node, the launch file and `--set` are all made from the declarations."""

from dataclasses import dataclass, field, fields
from typing import Any

from ..errors import InputError


def parameter(default: Any, description: str, limits: tuple[Any, ...] | None = None, live: bool = True) -> Any:
    """`limits` is a range of numbers or a choice of words. A `live` parameter may change while the node runs."""
    return field(default=default, metadata={"description": description, "limits": limits, "live": live})


@dataclass(frozen=True)
class Parameters:
    """A group of parameters, which refuses values outside their limits."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            if limits := declared.metadata["limits"]:
                _check_limits(declared.name, getattr(self, declared.name), limits)


def _check_limits(name: str, value: Any, limits: tuple[Any, ...]) -> None:
    if isinstance(value, str):
        if value not in limits:
            raise InputError(f"{name} is {value!r}; it must be {' or '.join(limits)}")
    elif not limits[0] <= value <= limits[1]:
        raise InputError(f"{name} is {value!r}; it must be from {limits[0]} to {limits[1]}")
