"""Convolutions and their gradients against dense conv3d."""

import os
import platform
import subprocess
import sys

import pytest
import torch
from engines import ALL, engine_named, random_scans
from torch.nn.functional import conv3d, conv_transpose3d

from sphere_rpn_core.sparse.cpu.simd import CPU_FEATURES
from sphere_rpn_core.sparse.grid import OFFSETS

LEVELS = {"same": (0, 0), "point": (0, 0), "down": (0, 1), "up": (1, 0)}


def dense_conv(features, weight, grid, kind):
    source, target = LEVELS[kind]

    def index(level):
        scan, x, y, z = grid.cells[level].cpu().long().T
        return scan, x + (4 >> level), y + (4 >> level), z + (4 >> level)

    side = 8 >> source
    width = round(OFFSETS[kind] ** (1 / 3))
    volume = features.new_zeros(2, side, side, side, features.shape[1]).index_put(index(source), features)
    volume = volume.permute(0, 4, 1, 2, 3)
    kernel = weight.view(width, width, width, features.shape[1], -1)
    if kind == "up":
        out = conv_transpose3d(volume, kernel.permute(3, 4, 0, 1, 2), stride=2)
    else:
        out = conv3d(volume, kernel.permute(4, 3, 0, 1, 2), stride=1 + (kind == "down"), padding=int(kind == "same"))
    return out.permute(0, 2, 3, 4, 1)[index(target)]


def operands(engine, kind, inputs=32, outputs=64):
    torch.manual_seed(0)
    grid = engine.grid(random_scans(0), 1.0, 3)
    source, target = (len(grid.cells[level]) for level in LEVELS[kind])
    weight = torch.randn(OFFSETS[kind] * inputs, outputs) / (OFFSETS[kind] * inputs) ** 0.5
    return grid, torch.randn(source, inputs), weight, torch.randn(target, outputs)


def assert_close(got, expected, engine):
    tolerance = 1e-5 if engine.precision == "float32" else 1e-2
    assert (got.cpu().float() - expected).abs().max() <= tolerance * expected.abs().max()


@pytest.mark.parametrize("kind", OFFSETS)
@pytest.mark.parametrize(("name", "low"), [*((name, False) for name in ALL), ("numba", True), ("triton", True)])
def test_convolution_and_gradients_match_dense(name, low, kind):
    engine = engine_named(name, low)
    grid, features, weight, upstream = operands(engine, kind)
    expected = dense_conv(features.requires_grad_(), weight.requires_grad_(), grid, kind)
    wanted = torch.autograd.grad(expected, (features, weight), upstream)
    own = features.to(engine.device, engine.dtype), weight.to(engine.device)
    got = engine.trainable_conv(own[0], grid, LEVELS[kind][1], kind, own[1])
    gradients = torch.autograd.grad(got, (features, weight), upstream.to(got))
    for ours, theirs in zip((got, *gradients), (expected, *wanted), strict=True):
        assert_close(ours, theirs, engine)


@pytest.mark.parametrize(("inputs", "outputs"), [(16, 32), (96, 96)])
@pytest.mark.parametrize("name", ALL)
def test_bias_residual_and_relu(name, inputs, outputs):
    engine = engine_named(name, low_precision=True)
    grid, features, weight, residual = operands(engine, "same", inputs, outputs)
    bias = torch.randn(outputs)
    there = {"device": engine.device, "dtype": engine.dtype}
    weights = engine.filter(weight.to(engine.device), bias.to(engine.device), "same")
    got = engine.conv(features.to(**there), grid, 0, "same", weights, residual.to(**there), relu=True)
    assert_close(got, (dense_conv(features, weight, grid, "same") + bias + residual).relu(), engine)


@pytest.mark.parametrize("kind", ["same", "down", "up"])
def test_quantized_voxels_keep_their_precision_beside_far_larger_ones(kind):
    engine = engine_named("numba", low_precision=True)
    grid, features, weight, _ = operands(engine, kind)
    source, target = LEVELS[kind]
    features[grid.cells[source][:, 0] == 1] *= 1e4
    features[::5] = 0
    weight[:, 7] = 0
    got = engine.conv(features.to(engine.dtype), grid, target, kind, engine.filter(weight, None, kind))
    expected = dense_conv(features, weight, grid, kind)
    for scan in range(2):
        rows = grid.cells[target][:, 0] == scan
        assert (got[rows] - expected[rows]).norm() <= 0.02 * expected[rows].norm()


@pytest.mark.parametrize("signs", [[1, 1], [-1, -1], [1, -1], [1, 1, 1, -1, 0, -1, -1, -1]])
def test_no_quantized_sum_overflows(signs):
    """Every product is as large as can be, and all have the same sign."""
    engine = engine_named("numba", low_precision=True)
    grid, features, weight, _ = operands(engine, "same", 64)
    features[:] = torch.tensor(signs).repeat(64 // len(signs))
    weight[:] = features[0].repeat(27)[:, None] * torch.tensor([1, -1]).repeat(32)
    got = engine.conv(features.to(engine.dtype), grid, 0, "same", engine.filter(weight, None, "same"))
    assert torch.allclose(got.float(), dense_conv(features, weight, grid, "same"), rtol=0.04)


@pytest.mark.skipif(platform.machine() != "x86_64" or "NUMBA_CPU_NAME" in os.environ, reason="needs x86")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma"), ("x86-64", "+sse2")])
def test_the_tiles_of_other_processors(cpu, features):
    """Without AVX2 the tile is the one that Arm gets."""
    if not set(features.split(",")) <= set(CPU_FEATURES):
        pytest.skip("this processor lacks those instructions")
    chosen = "(same and numba and False) or quantized or (relu and numba)"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen]
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "10 passed" in run.stdout, run.stdout
