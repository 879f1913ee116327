"""Every engine that can run here, in full precision and on the GPU if there is one.

Without a GPU, Triton runs in its interpreter.
"""

from importlib.util import find_spec

import numpy as np
import pytest
import torch

from sphere_rpn_core.sparse.choose import choose_device, choose_engine, engines_for
from sphere_rpn_core.sparse.grid import Scan

ALL = ["torch", "numba", "triton", "spconv"]
STAY = np.eye(4, dtype=np.float32)[:3]


def reference_engine():
    return choose_engine("torch", "cpu")


def engine_named(name, low_precision=False):
    if not find_spec(name):
        pytest.skip(f"{name} is not installed")
    if name in engines_for(choose_device()):
        return choose_engine(name, "auto", low_precision)
    if name == "triton":
        from sphere_rpn_core.sparse.triton_engine import TritonEngine

        return TritonEngine(torch.device("cpu"), low_precision)
    return choose_engine(name, "cpu", low_precision)


def random_scans(seed, points=(300, 200), low=-4, high=4):
    rng = np.random.default_rng(seed)
    return [
        Scan(rng.uniform(low, high, (n, 3)).astype(np.float32), rng.integers(256, size=(n, 3), dtype=np.uint8), STAY)
        for n in points
    ]
