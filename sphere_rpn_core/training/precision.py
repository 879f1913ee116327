"""Muon multiplies its matrices in bfloat16, which is twelve times slower than float32 on a CPU that lacks it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..sparse.cpu.simd import HAS_BFLOAT16


class Float32Products(TorchFunctionMode):
    """While it is entered, products of matrices are computed in float32, and give float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Iterable[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func in (Tensor.matmul, Tensor.__matmul__, torch.addmm):
            args = [matrix.float() for matrix in args]
        return func(*args, **(kwargs or {}))


def fast_products(device: torch.device) -> AbstractContextManager[Any]:
    return Float32Products() if device.type == "cpu" and not HAS_BFLOAT16 else nullcontext()
