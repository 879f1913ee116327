"""Compiles a real frame's launches to machine code for each capability that is named, and prints what it compiled.

The launches pass through Triton's own handling of arguments. They come from the region that a CUDA graph records, run
on the meta device, where anything that would wait for the GPU raises.
"""

import json
import sys
from types import SimpleNamespace

import torch
import triton
from torch.overrides import TorchFunctionMode
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from sphere_rpn_core.model.decode import decode
from sphere_rpn_core.model.host_copy import flattened
from sphere_rpn_core.model.weights import load_weights
from sphere_rpn_core.sparse.gpu.transfer import Upload
from sphere_rpn_core.sparse.grid import Spheres, Voxels
from sphere_rpn_core.sparse.triton_engine import TritonEngine

# Scans, points and the voxels at each level.
SMALLEST = 1, 2048, [128] * 5
FRAME = 1, 393216, [16384, 4096, 1024, 256, 128]
BATCH_OF_ROOMS = 2, 786432, [98304, 24576, 6144, 1536, 384]


class NothingFromTheHost(TorchFunctionMode):
    """A copy from the host's ordinary memory cannot be recorded."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        assert function not in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor, torch.Tensor.cpu), function
        result = function(*arguments, **options or {})
        if torch.is_tensor(result) and result.is_meta:
            assert all(each.is_meta for each in arguments if torch.is_tensor(each)), function
        return result


def compile_only(kernel, *arguments, warmup, launch=JITFunction.run, **options):
    binary = launch(kernel, *arguments, warmup=True, **options)
    assert binary.asm["cubin"]
    assert binary.metadata.shared <= 48 * 1024, (binary.name, binary.metadata.shared)
    compiled[binary.hash] = binary.name


def infer(scans, points, capacities):
    """Returns the names of the kernels that this had to compile."""
    before = set(compiled)
    parts = Upload(scans, points, engine.device).parts
    with torch.inference_mode(), NothingFromTheHost():
        engine.captured_region(step, parts, network.config.voxel_size, capacities)
    return sorted(compiled[key] for key in set(compiled) - before)


def step(grid):
    if grid.scans == 1:
        grids.append(grid)
    predicted = network(engine, grid)
    return [*decode(network.config, engine, grid, predicted), *flattened(grid, predicted)]


def launch_the_rest():
    """What only training and the paper's recipe use."""
    grid = grids[-1]
    rows = len(grid.moments)
    features = torch.empty(rows, 32, dtype=torch.float16, device="meta")
    engine.weight_gradient(features, features, grid, 0, "same")
    values = [torch.empty(shape, device="meta") for shape in [(rows, 3), (rows, 3), (rows, 21), (1, 100, 4), (1, 100)]]
    engine.count_classes(Voxels(grid.cells[0][:, 0], *values[:3]), Spheres(*values[3:], values[4].long()))


JITFunction.run = compile_only
engine = TritonEngine(torch.device("meta"))
network = load_weights().fold(engine)
report = {}
for capability in map(int, sys.argv[1:]):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda capability=capability: GPUTarget("cuda", capability, 32),
            get_current_device=lambda capability=capability: capability,
            get_current_stream=lambda device: 0,
        )
    )
    compiled = {}
    grids = []
    infer(*SMALLEST)
    after_warm_up = infer(*FRAME) + infer(*BATCH_OF_ROOMS)
    launch_the_rest()
    report[capability] = {"kernels": sorted(set(compiled.values())), "after_warm_up": after_warm_up}
print(json.dumps(report))
