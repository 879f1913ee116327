"""Makes the package's formulas callable from Triton kernels."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton


def device_function(formula: Callable[..., Any]) -> Any:
    """Triton wants its language among a function's globals, and no name there that it cannot evaluate."""
    scope = formula.__globals__ | {"tl": triton.language, "Any": triton.language.tensor}
    return triton.jit(FunctionType(formula.__code__, scope))
