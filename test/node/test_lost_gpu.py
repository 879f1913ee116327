"""The real node, on a device that is lost while it runs."""

import os

import pytest
import scenes
import torch

pytest.importorskip("rclpy")
from live import running

from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.model.weights import SHIPPED
from sphere_rpn_core.sparse.auto import ON_CPU
from sphere_rpn_core.sparse.verdicts import Candidate, Verdict, VerdictCache

# For the node's process: `torch` on the CPU plays a GPU's engine, and fails for good at its first camera frame.
SITE = """
import torch
from sphere_rpn_core.sparse import auto
from sphere_rpn_core.sparse.engine import TorchEngine

def fail(*_):
    raise RuntimeError("CUDA error: an illegal memory access was encountered")

def grid(engine, scans, *rest, real=TorchEngine.grid):
    if len(scans[0].xyz) == 240 * 180:
        engine.synchronize = fail
        fail()
    return real(engine, scans, *rest)

TorchEngine.grid = grid
auto.candidates_for = lambda device: [auto.Candidate("torch", torch.device("cpu")), auto.ON_CPU]
"""


def test_after_a_fatal_error_the_node_exits_and_the_next_one_takes_the_next_engine(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache = VerdictCache(SHIPPED)
    cache.put(Candidate("torch", torch.device("cpu")), Verdict(milliseconds=5))
    cache.put(ON_CPU, Verdict(milliseconds=20))
    frame = message_fields(scenes.cloud_of(scenes.view()))

    with running("image_model:=none") as live:
        assert "torch engine" in live.log()
        live.send(live.camera(), frame)
        assert live.process.wait(60) == 1
    with running("image_model:=none") as live:
        assert live.detect(live.camera(), frame).detections
        facts = live.status()[1]
    assert facts["engine"] == "numba"
    assert "torch on cpu met a fatal error in use: CUDA error: an illegal memory access" in facts["engine_reason"]
