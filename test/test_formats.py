"""A file of every format that was ever released still opens. Add files to `formats`; never change one."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import default_traits
from sphere_rpn_core.data.folder import Folder
from sphere_rpn_core.mapping.object_map import ObjectMap
from sphere_rpn_core.model.weights import load_weights
from sphere_rpn_core.teaching.frame_folder import FrameFolder
from sphere_rpn_core.training.checkpoint import load_checkpoint, restore_optimizers
from sphere_rpn_core.training.recipes import RECIPES

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize(("version", "moves", "boxed"), [(1, False, ()), (2, True, ("chair",))])
def test_weights_still_label_their_dataset(version, moves, boxed):
    dataset = Folder(FORMATS / f"dataset_{version}")
    detector = Detector.load(FORMATS / f"weights_{version}.safetensors")
    sample = dataset[0]
    assert detector.classes == dataset.classes == ("chair", "floor")
    assert detector.traits == dataset.traits == {"chair": replace(default_traits("chair"), moves=moves)}
    assert detector.network.config.boxed_classes == boxed
    assert (len(set(sample.instance)), len(sample.boxes)) == (2, len(boxed))
    assert (detector.detect(sample.xyz, sample.rgb, dataset.up, dataset.floor).semantic == sample.label).mean() > 0.95


@pytest.mark.parametrize("version", [1, 2])
def test_checkpoint(version):
    path = FORMATS / f"checkpoint_{version}.safetensors"
    network, progress = load_checkpoint(path)
    stored = load_weights(FORMATS / f"weights_{version}.safetensors")
    optimizers = RECIPES["default"].optimizers(network, 0.001)
    restore_optimizers(path, optimizers)
    assert progress.step == 100
    assert torch.allclose(network.semantic_out.weight, stored.semantic_out.weight, atol=1e-3)
    assert sum(len(optimizer.state) for optimizer in optimizers) == len(list(network.parameters()))


@pytest.mark.parametrize(("version", "name"), [(1, ""), (2, "reading chair")])
def test_object_map(version, name):
    object_map = ObjectMap({}, "odom", "map")
    object_map.load(FORMATS / f"object_map_{version}.json")
    frame, [chair], _ = object_map.snapshot()
    assert (frame, chair.id, chair.label, chair.name, len(chair.views)) == ("map", 3, "chair", name, 1)
    assert chair.box.center[:2] == pytest.approx([2.7, 1.7], abs=0.15)


def test_frames_1():
    frame = FrameFolder(FORMATS / "frames_1").frame("frame_01")
    assert frame.rgb.shape == frame.xyz.shape == (48, 64, 3)
    assert [frame.floor, frame.xyz[-2, 32] @ frame.up] == pytest.approx([-1.3, -1.3], abs=0.02)
