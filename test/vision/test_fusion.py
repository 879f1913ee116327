from dataclasses import replace

import numpy as np
import pytest
import scenes
import torch

from sphere_rpn_core.detector import Request
from sphere_rpn_core.model.decode import Decoded
from sphere_rpn_core.model.host_copy import flattened, restored
from sphere_rpn_core.vision.fusion import doubt_specks, fuse_semantics
from sphere_rpn_core.vision.patches import Projected, taps_of
from sphere_rpn_core.vision.picture import picture_of


def test_a_class_that_the_picture_does_not_know_keeps_its_probability():
    points = torch.tensor([[0.5, 0.3, 0.2]]).log()
    fused = fuse_semantics(points, torch.tensor([[-9.0, 9.0]]), torch.ones(1), columns=torch.tensor([0, 2])).exp()
    assert fused[0].tolist() == pytest.approx([0, 0.3, 0.7], abs=1e-3)


def test_the_points_decide_for_a_voxel_that_stands_before_its_patches():
    place = np.full((2, 2), 0.5, np.float32)
    wall_and_wire = Projected(place, np.log([4, 1.5]).astype(np.float32), np.zeros((2, 3), np.float32))
    shapes = torch.tensor([1, np.log(4), 0, 0, 0], dtype=torch.float32).repeat(2, 2, 1)
    _, match = taps_of(wall_and_wire, shapes)
    says_wall = torch.tensor([[3.0, 0.0]] * 2)
    assert fuse_semantics(-says_wall, says_wall, match, torch.arange(2)).argmax(1).tolist() == [0, 1]


def test_only_specks_in_the_picture_lose_score():
    instance = np.array([0, 0, 1, 2, -1])
    decoded = Decoded(*[None] * len(Decoded._fields))._replace(
        score=np.full((1, 3), 0.8), scan=np.zeros(5, int), instance=instance
    )
    large, speck, outside = doubt_specks(decoded, np.array([0, 1, 2, 4]), np.array([3, 3, 0.06, 1])).score[0]
    assert (large, outside) == (0.8, 0.8)
    assert speck < 0.3


@pytest.mark.parametrize("kind", ["no color", "whole room"])
def test_what_has_no_picture_runs_on_points_alone(detector, kind):
    sample = scenes.scan() if kind == "whole room" else replace(scenes.view(), rgb=None)
    requests = [Request(sample.xyz, sample.rgb, points_alone=alone) for alone in (False, True)]
    usual, alone = (detector.detect_batch([request])[0] for request in requests)
    assert [found.as_json() for found in usual.objects] == [found.as_json() for found in alone.objects]


def test_points_outside_the_picture_keep_the_class_that_the_points_give(detector):
    view = scenes.view()
    whole = picture_of(view.xyz, view.rgb)
    left_half = replace(whole, pixels=255 - whole.pixels[:, :120])
    fused, alone = detector.detect_batch(
        [Request(view.xyz, view.rgb, picture=left_half), Request(view.xyz, view.rgb, points_alone=True)]
    )
    differs = (fused.semantic != alone.semantic).reshape(180, 240)
    assert differs[:, :120].any()
    assert not differs[:, 135:].any()


def test_the_host_copy_drops_the_rows_that_pad_a_gpu_buffer(detector):
    config = detector.network.config
    with torch.inference_mode():
        _, scan = detector.align(Request(scenes.view().xyz))
        grid = detector.engine.grid([scan], config.voxel_size, config.levels)
        predicted = detector.network(detector.engine, grid)

    def padded(rows):
        return torch.cat([rows, torch.full_like(rows[:7], -1)])

    cells = [padded(grid.cells[0]), *grid.cells[1:]]
    roomy = replace(grid, moments=padded(grid.moments), cells=cells, parents=[*map(padded, grid.parents)])
    sent = flattened(roomy, predicted._replace(semantic=padded(predicted.semantic), vote=padded(predicted.vote)))
    host_grid, on_host = restored(config, 1, [tensor.cpu().numpy() for tensor in sent])
    assert torch.equal(host_grid.positions(), grid.positions().cpu())
    assert all(torch.equal(ours, theirs.cpu()) for ours, theirs in zip(on_host, predicted, strict=True))
