"""The probe's program, with a `triton` engine that runs on the CPU and has the fault that FAULT names."""

import os
import time

import torch

from sphere_rpn_core.selftest import probe
from sphere_rpn_core.sparse.numba_engine import NumbaEngine


class FaultyEngine(NumbaEngine):
    name = "triton"

    def run(self, *arguments):
        match os.environ["FAULT"]:
            case "crash":
                os.abort()
            case "hang":
                time.sleep(3600)
            case "no compiler":  # what Triton does before its first launch
                os.environ["PATH"] = ""
                os.environ.pop("CC", None)
                from triton.runtime.build import compile_module_from_src

                compile_module_from_src("// never cached", "launcher")
            case "full":
                raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
        return super().run(*arguments)

    def conv(self, features, grid, level, kind, weights, residual=None, relu=False):
        """Wrong numbers."""
        return super().conv(features, grid, level, kind, weights, None, relu)


real_choice = probe.choose_engine
probe.choose_engine = lambda name, device: (
    FaultyEngine(torch.device(device)) if name == "triton" else real_choice(name, device)
)
probe.main()
