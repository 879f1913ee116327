from dataclasses import replace

import numpy as np
import pytest
import scenes
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import Dinov2Config, Dinov2Model

from sphere_rpn_core.data.folder import Folder
from sphere_rpn_core.model.architecture import ARCHITECTURES
from sphere_rpn_core.training import augment
from sphere_rpn_core.training.batches import TrainingSet
from sphere_rpn_core.training.teacher import FEATURES, PATCHES, Teacher
from sphere_rpn_core.util.distributed import ProcessGroup


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """DINOv2 with one untrained layer, whose features follow each patch's colour."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("teacher")
    Dinov2Model(Dinov2Config(hidden_size=96, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)
    return str(folder)


def test_each_point_gets_the_teachers_features_of_its_own_pixel(model, tmp_path):
    """The images are grey, with a red rectangle in a place of their own."""
    views = []
    for place in (np.s_[30:90, 30:120], np.s_[90:150, 120:210]):
        rgb = np.full((scenes.CAMERA.height, scenes.CAMERA.width, 3), 128, np.uint8)
        rgb[place] = 255, 0, 0
        views.append(replace(scenes.view(), rgb=rgb.reshape(-1, 3)))
    datasets = [
        Folder(scenes.write_images(tmp_path / name, order)) for name, order in (("a", views), ("b", views[::-1]))
    ]
    teacher_features = (
        Teacher(model, torch.device("cpu"), torch.float32).teacher_features(datasets, ProcessGroup(0, 1)).float()
    )
    assert teacher_features.shape == (4 * PATCHES, FEATURES)
    shape, rng = (
        ARCHITECTURES["default"].with_classes(datasets[1].classes, datasets[1].traits),
        np.random.default_rng(0),
    )
    source = TrainingSet(datasets[1], shape, tmp_path / "cache", False, 2 * PATCHES)
    sample = augment.overlay(*(augment.cut(source.draw(rng), rng) for _ in range(2)))
    redness = teacher_features[sample.patch] @ teacher_features[5 * 32 + 5]
    assert np.array_equal(redness > 0, sample.rgb[:, 0] == 255)


def test_training_learns_from_the_teacher(cli, model, tmp_path):
    root = scenes.write_images(tmp_path / "data", [scenes.view()])
    assert cli("train", root, "--out", tmp_path / "run", "--steps", 12, "--batch", 1, "--teacher", model)[0] == 0
    losses = EventAccumulator(str(tmp_path / "run" / "curves")).Reload().Scalars("loss/teacher")
    assert [0 < loss.value < 1.5 for loss in losses] == [True, True]  # 2.5 is what unrelated features give


def test_a_teacher_that_cannot_be_used_is_named(cli, model, tmp_path):
    root = scenes.write_images(tmp_path / "data", [scenes.view()])
    assert "cannot be loaded" in cli("train", root, "--out", tmp_path / "run", "--teacher", root)[2]
    (root / "color" / "0.png").unlink()
    assert "a colour image for every" in cli("train", root, "--out", tmp_path / "run", "--teacher", model)[2]
