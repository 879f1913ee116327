"""The `triton` engine's graphs: real ones on a GPU, and else a stand-in."""

import gc
import json
import os
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from engines import engine_named, random_scans, reference_engine

LEVELS = 2


@pytest.fixture
def engine(monkeypatch):
    engine = engine_named("triton")
    if not engine.uses_graphs:
        from graphs import stand_in_for_graphs

        stand_in_for_graphs(monkeypatch)
        engine.uses_graphs = True
    return engine


class Caller:
    """Holds an engine and gives it a method, as a detector does."""

    def __init__(self, engine, max_voxels=np.inf):
        self.engine = engine
        self.max_voxels = max_voxels

    def step(self, grid):
        if len(grid.moments) > self.max_voxels:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return grid.cells[0], grid.voxel_of_point, self.engine.table(grid, 1, "down")

    def run(self, extent, points):
        scans = random_scans(points, [points], -extent, extent)
        return scans, self.engine.run(self.step, scans, 1.0, LEVELS)


def assert_right(scans, results):
    cells, voxel_of_point, table = results
    reference = reference_engine()
    expected = reference.grid(scans, 1.0, LEVELS)
    size = len(expected.moments)
    assert (cells[:size] == expected.cells[0].numpy()).all()
    assert (cells[size:] == -1).all()
    assert (voxel_of_point[: len(scans[0].xyz)] == expected.voxel_of_point.numpy()).all()
    assert (table[:, : len(expected.cells[1])] == reference.table(expected, 1, "down").numpy()).all()


def test_a_graph_is_replayed_until_a_cloud_outgrows_it_and_earlier_results_stay_whole(engine):
    caller = Caller(engine)
    runs = []
    for extent, points, recordings in [(1, 600, 1), (2, 40, 1), (30, 500, 2), (5, 300, 2), (1, 0, 2), (30, 520, 2)]:
        runs.append(caller.run(extent, points))
        assert engine.recordings == recordings
    for run in runs:
        assert_right(*run)


def test_a_frame_that_does_not_fit_the_gpu_costs_that_frame_alone(engine):
    caller = Caller(engine, max_voxels=256)
    assert_right(*caller.run(1, 600))
    with pytest.raises(torch.cuda.OutOfMemoryError):
        caller.run(30, 600)
    assert_right(*caller.run(2, 600))


def test_a_caller_and_its_graphs_are_freed_without_the_garbage_collector(engine):
    caller = Caller(type(engine)(engine.device))
    caller.engine.uses_graphs = True
    caller.run(1, 100)
    watched = [weakref.ref(caller), weakref.ref(caller.engine)]
    gc.freeze()  # as the node does
    try:
        del caller
        assert [reference() for reference in watched] == [None, None]
    finally:
        gc.unfreeze()


def test_a_new_caller_never_gets_the_graph_of_one_that_is_gone(engine):
    for recordings in (1, 2):
        assert_right(*Caller(engine).run(1, 100))
        assert engine.recordings == recordings


def test_a_frame_compiles_for_real_gpus_and_the_smallest_cloud_compiles_all_that_it_needs():
    pytest.importorskip("triton")
    capabilities = ["75", "87", "90", "120"]
    command = [sys.executable, Path(__file__).with_name("compile_triton.py"), *capabilities]
    run = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "0"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    kernels = (
        "convolve count_classes family fill_level merge neighbors neighbors_by_search nms point_keys sum_values "
        "voxel_starts weight_gradient"
    )
    assert json.loads(run.stdout) == {each: {"kernels": kernels.split(), "after_warm_up": []} for each in capabilities}
