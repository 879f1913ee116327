"""`train` as a user runs it on a few scans of their own."""

import re
from pathlib import Path
from shutil import copyfile

import pytest
import scenes

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import Traits
from sphere_rpn_core.model.weights import load_weights, read_tensors

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def docks(tmp_path):
    """Images without instances, in which the sofa is a charging dock and the chairs are left in the background."""
    root = scenes.write_images(tmp_path / "data", [scenes.view()])
    text = (root / "dataset.yaml").read_text().replace("7: Chair", "7: background")
    (root / "dataset.yaml").write_text(text + "\ntraits: {charging dock: {has_front: true}}")
    return root


def test_a_new_class_is_learnt_and_the_old_ones_stay(cli, docks, tmp_path):
    status, printed, _ = cli("train", docks, "--out", tmp_path, "--steps", 50, "--batch", 1, "--learning-rate", 0.001)
    assert status == 0
    config = load_weights(tmp_path / "weights.safetensors").config
    assert config.classes == (*load_weights().config.classes, "charging dock", "background")
    assert config.traits["charging dock"] == Traits(has_front=True)
    assert "charging dock" not in config.boxed_classes
    before, after = map(float, re.search(r"charging dock +([\d.]+) +([\d.]+)", printed).groups())
    assert before == 0
    assert after > 80
    assert re.search(r"chair +- +- +2 +2\n", printed)
    detector = Detector.load(tmp_path / "weights.safetensors", image_model="none")
    found = detector.detect(scenes.view().xyz, scenes.view().rgb, min_score=0)
    assert sorted(each.label for each in found.objects[:3]) == ["chair", "chair", "charging dock"]


def test_classes_are_dropped_only_on_request_and_by_name(cli, docks, tmp_path):
    printed = cli("train", docks, "--out", tmp_path, "--steps", 1, "--batch", 1, "--forget")[1]
    assert load_weights(tmp_path / "weights.safetensors").config.classes == ("charging dock", "background")
    assert "no longer know: cabinet, bed, chair" in printed


def test_a_finished_run_and_another_start_are_refused(cli, docks, tmp_path):
    command = "train", docks, "--out", tmp_path, "--batch", 1, "--forget", "--minutes"
    assert cli(*command, 0.01)[0] == 0
    trained = (tmp_path / "weights.safetensors").read_bytes()
    for more, cause in (([0.01], "has finished"), ([9, "--from-scratch"], "another start")):
        status, _, errors = cli(*command, *more)
        assert status == 2
        assert cause in errors
    assert (tmp_path / "weights.safetensors").read_bytes() == trained


def test_a_run_of_format_1_goes_on(cli, tmp_path):
    copyfile(FORMATS / "checkpoint_1.safetensors", tmp_path / "checkpoint.safetensors")
    start = "--weights", FORMATS / "weights_1.safetensors"
    assert cli("train", FORMATS / "dataset_1", "--out", tmp_path, *start, "--steps", 101, "--batch", 1)[0] == 0
    assert read_tensors(tmp_path / "checkpoint.safetensors")[1]["progress"][0] == 101
