"""The one array type of the package. Shapes and units stand where arrays cross a boundary."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
