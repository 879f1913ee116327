"""Compiles each Triton kernel to machine code for a GPU, as the engine launches it, without running it."""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, mangle_type

from sphere_rpn_core.sparse.gpu.transfer import Upload
from sphere_rpn_core.sparse.grid import MergeRule, Spheres, Voxels
from sphere_rpn_core.sparse.triton_engine import TritonEngine

compiled = set()


def compile_only(kernel, *arguments, grid, warmup, **options):
    pairs = list(zip(kernel.params, arguments, strict=True))
    constants = {p.name: value for p, value in pairs if p.is_constexpr or (type(value) is int and value == 1)}
    signature = {p.name: "constexpr" if p.name in constants else mangle_type(value) for p, value in pairs}
    aligned = {(i,): [["tt.divisibility", 16]] for i, (_, value) in enumerate(pairs) if torch.is_tensor(value)}
    binary = triton.compile(
        ASTSource(kernel, signature, constants, aligned), GPUTarget("cuda", int(sys.argv[1]), 32), options
    )
    assert binary.metadata.shared <= 48 * 1024, (kernel.__name__, binary.metadata.shared)
    compiled.add(kernel.__name__)


JITFunction.run = compile_only
engine = TritonEngine(torch.device("cpu"))
grid, _ = engine._grid(Upload(1, 16384, engine.device).parts, 0.05, [16384, 1024])
for level, kind, rows in [(0, "same", 16384), (1, "same", 1024), (0, "up", 16384)]:
    features = torch.empty(rows, 64).half()
    weights = engine.filter(torch.empty((27 if kind == "same" else 8) * 64, 64), None, kind)
    engine.conv(features, grid, level, kind, weights, features, relu=True)
engine.weight_gradient(features, features, grid, 0, "same")
spheres, candidates = (Spheres(torch.empty(1, n, 4), torch.empty(1, n), torch.zeros(1, n).long()) for n in (100, 4096))
voxels = Voxels(torch.zeros(128).int(), torch.empty(128, 3), torch.empty(128, 3), torch.empty(128, 21))
engine.nms(candidates, 0.25, 100)
engine.count_classes(voxels, spheres)
engine.merge(voxels, spheres, MergeRule(1.1, 0.1, 4.0))
print(*sorted(compiled))
