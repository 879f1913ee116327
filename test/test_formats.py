"""A file of every format that was ever released still opens. Add files to `formats`; never change one."""

from pathlib import Path

import pytest
import torch

from sphere_rpn_core import Detector
from sphere_rpn_core.data.folder import Folder
from sphere_rpn_core.mapping.object_map import ObjectMap
from sphere_rpn_core.model.weights import load_weights
from sphere_rpn_core.training.checkpoint import restore_checkpoint
from sphere_rpn_core.training.recipes import RECIPES

FORMATS = Path(__file__).with_name("formats")


def test_weights_1_still_label_dataset_1():
    dataset, detector = Folder(FORMATS / "dataset_1"), Detector.load(FORMATS / "weights_1.safetensors")
    sample = dataset[0]
    assert detector.classes == dataset.classes == ("chair", "floor")
    assert len(set(sample.instance)) == 2
    assert (detector.detect(sample.xyz, sample.rgb, dataset.up, dataset.floor).semantic == sample.label).mean() > 0.95


def test_checkpoint_1():
    network = load_weights(FORMATS / "weights_1.safetensors")
    stored, optimizers = network.semantic_out.weight.clone(), RECIPES["default"].optimizers(network, 0.001)
    assert restore_checkpoint(FORMATS / "checkpoint_1.safetensors", network, optimizers).step == 100
    assert torch.allclose(network.semantic_out.weight, stored, atol=1e-3)
    assert sum(len(optimizer.state) for optimizer in optimizers) == len(list(network.parameters()))


@pytest.mark.parametrize(("version", "name"), [(1, ""), (2, "reading chair")])
def test_object_map(version, name):
    object_map = ObjectMap({}, "odom", "map")
    object_map.load(FORMATS / f"object_map_{version}.json")
    frame, [chair], _ = object_map.snapshot()
    assert (frame, chair.id, chair.label, chair.name, len(chair.views)) == ("map", 3, "chair", name, 1)
    assert chair.box.center[:2] == pytest.approx([2.7, 1.7], abs=0.15)
