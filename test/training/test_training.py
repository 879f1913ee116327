import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scenes
import torch
from engines import engine_named

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.cloud.gravity import GravityFrame
from sphere_rpn_core.data.folder import Folder, write_description, write_sample
from sphere_rpn_core.data.instances import derive_instances
from sphere_rpn_core.detector import Request
from sphere_rpn_core.model.architecture import ARCHITECTURES
from sphere_rpn_core.model.network import Network
from sphere_rpn_core.model.weights import load_weights, read_tensors
from sphere_rpn_core.training.batches import batch_of
from sphere_rpn_core.training.learner import Learner
from sphere_rpn_core.training.recipes import RECIPES
from sphere_rpn_core.util.distributed import ProcessGroup


def furniture_only():
    sample = scenes.scan().thinned(0.04)
    return sample[(sample.xyz[:, 2] < 1.1) & (np.abs(sample.xyz[:, :2] - [3.6, 2.5]) < [1.3, 1.4]).all(1)]


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_tiny_network_learns_a_scene(recipe):
    torch.manual_seed(0)
    shape, sample, engine = ARCHITECTURES[recipe], furniture_only(), engine_named("numba", low_precision=True)
    narrow = (32,) * len(shape.widths)
    network = Network(
        replace(shape, boxed_classes=(), voxel_size=0.06, widths=narrow, pyramid=narrow, blocks=(1,) * len(narrow))
    ).randomize()
    learner = Learner(network, engine, replace(RECIPES[recipe], learning_rate=0.004), ProcessGroup(0, 1))
    for step in range(200):
        learner.gradients(batch_of([sample]))
        learner.update(step / 200)
    found = Detector(network, engine).detect_batch(
        [Request(sample.xyz, sample.rgb, gravity_frame=GravityFrame(np.eye(3), np.zeros(3), True))]
    )[0]
    truth = [
        (CLASSES[sample.label[sample.instance == i][0]], sample.xyz[sample.instance == i].mean(0)) for i in (1, 2, 3)
    ]
    scenes.assert_same([(o.label, o.center) for o in found.objects if o.points > 50], truth, within=0.2)
    assert (found.semantic == sample.label).mean() > 0.95


def test_the_papers_schedule():
    recipe = RECIPES["paper"]
    assert (recipe.batch, recipe.epochs) == (4, 200)
    assert [recipe.learning_rate * recipe.schedule(epoch / 200) for epoch in (0, 119, 120, 159, 160)] == [
        1e-3,
        1e-3,
        5e-4,
        5e-4,
        2.5e-4,
    ]


@pytest.fixture
def dataset(tmp_path):
    write_description(tmp_path / "data", CLASSES)
    for name in "ab":
        write_sample(tmp_path / "data" / f"{name}.ply", furniture_only())
    return tmp_path / "data"


def test_generation_is_seeded_and_labeled(cli, tmp_path):
    for name, workers in (("one", 1), ("two", 2)):
        assert cli("generate", tmp_path / name, "--rooms", 2, "--views", 1, "--whole", 1, "--workers", workers)[0] == 0
    files = sorted(path.name for path in (tmp_path / "one").iterdir())
    assert {"0_00000_view0.ply", "0_00001_room.ply", "dataset.yaml"} <= set(files)
    assert all((tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes() for name in files)
    assert cli("generate", tmp_path / "one")[0] == 2
    room = Folder(tmp_path / "one")[Folder(tmp_path / "one").names.index("0_00001_room.ply")]
    assert np.array_equal(room.instance > 0, ARCHITECTURES["default"].is_object(room.label))
    assert np.abs(room.xyz[room.label == CLASSES.index("floor"), 2]).max() < 0.06


def test_a_resumed_run_ends_where_an_unbroken_one_does(cli, dataset, tmp_path):
    """Both first steps are at the same point of their schedules."""
    for out, lengths in (("whole", [3]), ("resumed", [1, 3])):
        for steps in lengths:
            assert (
                cli("train", dataset, "--out", tmp_path / out, "--steps", steps, "--batch", 2, "--device", "cpu")[0]
                == 0
            )
    whole, resumed = (read_tensors(tmp_path / out / "checkpoint.safetensors")[1] for out in ("whole", "resumed"))
    assert resumed.pop("progress")[0] == 3
    assert all(torch.equal(whole[name], resumed[name]) for name in resumed)
    assert list((tmp_path / "whole" / "curves").glob("events.*"))
    assert "another recipe" in cli("train", dataset, "--out", tmp_path / "whole", "--recipe", "paper")[2]


def test_a_run_reads_its_scans_as_they_are_now_and_adds_none(cli, dataset):
    command = "train", dataset, "--out", dataset / "run", "--steps", 1, "--batch", 1
    for name in "ab":
        write_sample(dataset / f"{name}.ply", replace(furniture_only(), label=furniture_only().label + 100))
    assert "label of a listed class" in cli(*command)[2]
    write_sample(dataset / "a.ply", furniture_only())
    assert cli(*command)[0] == 0
    assert Folder(dataset).names == ["a.ply", "b.ply"]


def test_patches_of_a_cloud_stand_in_for_instances():
    sample = furniture_only()
    derived = derive_instances(sample.xyz, sample.label, ARCHITECTURES["default"], None)
    assert len({np.bincount(derived[(sample.instance == i) & (derived > 0)]).argmax() for i in (1, 2, 3)}) == 3
    assert (derived[sample.label >= 18] == 0).all()


def two_processes(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [*launcher, "-m", "sphere_rpn_core.cli", *map(str, arguments), "--device", "cpu"]
    run = subprocess.run(
        command,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_two_processes_train_and_evaluate(cli, dataset, tmp_path):
    two_processes("train", dataset, "--out", tmp_path / "two", "--steps", 2, "--batch", 1)
    cli("train", dataset, "--out", tmp_path / "one", "--steps", 2, "--batch", 1, "--device", "cpu")
    one, two = (load_weights(tmp_path / out / "checkpoint.safetensors").semantic_out.weight for out in ("one", "two"))
    assert 0 < (one - two).abs().max() < 0.01  # the second process had a say
    together, alone = (
        json.loads(two_processes("evaluate", dataset, "--json")),
        json.loads(cli("evaluate", dataset, "--json", "--device", "cpu")[1]),
    )
    assert together["classes"]["chair"] == pytest.approx(alone["classes"]["chair"], abs=0.3)
