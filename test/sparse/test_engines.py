"""Every engine against the reference."""

from dataclasses import replace

import numpy as np
import pytest
import scenes
import torch
from engines import ALL, STAY, engine_named, random_scans, reference_engine
from hypothesis import given, settings
from hypothesis import strategies as st

from sphere_rpn_core import Detector, InputError
from sphere_rpn_core.detector import Request
from sphere_rpn_core.model.architecture import ARCHITECTURES
from sphere_rpn_core.model.decode import decode
from sphere_rpn_core.model.host_copy import flattened, restored
from sphere_rpn_core.model.network import Network
from sphere_rpn_core.model.weights import load_weights
from sphere_rpn_core.selftest.scenes import two_views
from sphere_rpn_core.sparse.grid import MergeRule, Scan, Spheres, Voxels
from sphere_rpn_core.sparse.spheres import sphere_iou

OWN = ["torch", "numba", "triton"]  # those with kernels of their own; `torch` differs from the reference on a GPU


def test_a_voxel_holds_the_mean_of_its_points():
    xyz = np.array(
        [[0.1, 0.2, 0.3], [np.nan, 0, 0], [0.3, 0.2, 0.1], [0, 0, 0], [-0.5, 0.5, 0.5], [1e6, 0, 0]], np.float32
    )
    rgb = np.array([[255, 0, 0], [9, 9, 9], [0, 0, 255], [9, 9, 9], [0, 255, 0], [9, 9, 9]], np.uint8)
    grid = reference_engine().grid([Scan(xyz, rgb, STAY)], 1.0, 2)
    assert grid.voxel_of_point.tolist() == [1, -1, 1, -1, 0, -1]
    assert grid.cells[0].tolist() == [[0, -1, 0, 0], [0, 0, 0, 0]]
    assert grid.moments[1].tolist() == pytest.approx([0.2, 0.2, 0.2, 0.5, 0, 0.5, 1 / 9, 1])


@pytest.mark.parametrize("name", OWN)
@settings(max_examples=4)
@given(
    seed=st.integers(0, 99),
    extent=st.sampled_from([2, 9, 100_000]),
    points=st.lists(st.integers(1, 400), min_size=1, max_size=3),
)
def test_grids_and_tables_agree(name, seed, extent, points):
    scans = random_scans(seed, points, -extent, extent)
    scans[0].xyz[1::7] = np.nan
    scans[-1] = scans[-1]._replace(rgb=None)
    reference = reference_engine()
    engine = engine_named(name)
    expected = reference.grid(scans, 1.0, 3)
    got = engine.grid(scans, 1.0, 3)
    assert torch.equal(got.voxel_of_point.cpu(), expected.voxel_of_point)
    assert torch.allclose(got.moments.cpu(), expected.moments, atol=1e-4)
    for level, kind in [(0, "same"), (1, "same"), (2, "same"), (1, "down"), (0, "up")]:
        assert torch.equal(got.cells[level].cpu(), expected.cells[level])
        assert torch.equal(engine.table(got, level, kind).cpu(), reference.table(expected, level, kind))


def random_spheres(seed, count):
    generator = torch.Generator().manual_seed(seed)
    geometry = torch.rand(2, count, 4, generator=generator) * torch.tensor([2, 2, 2, 0.8]) + 0.1
    geometry[:, 1] = geometry[:, 0]
    score = torch.rand(2, count, generator=generator).sort(descending=True).values
    score[1, count // 2 :] = -1
    return Spheres(geometry, score, torch.randint(3, (2, count), generator=generator))


def on(engine, values):
    return type(values)(*(value.to(engine.device) for value in values))


@pytest.mark.parametrize("name", OWN)
@settings(max_examples=8)
@given(seed=st.integers(0, 999), count=st.integers(2, 150))
def test_nms_keeps_exactly_what_no_better_kept_sphere_overlaps(name, seed, count):
    spheres = random_spheres(seed, count)
    engine = engine_named(name)
    for scan, kept in enumerate(engine.nms(on(engine, spheres), 0.25, 20).tolist()):
        geometry, score, label = (values[scan] for values in spheres)
        clash = (sphere_iou(geometry[:, None], geometry) > 0.25) & (label[:, None] == label)
        expected = []
        for row in range(count):
            if score[row] >= 0 and not clash[row, expected].any():
                expected.append(row)
        assert kept == (expected + [-1] * 20)[:20]


@pytest.mark.parametrize("name", OWN)
def test_merges_agree(name):
    torch.manual_seed(0)
    position = torch.rand(500, 3) * 2
    spheres = random_spheres(0, 30)
    rule = MergeRule(1.1, 0.15, 4.0)
    voxels = Voxels(
        (torch.arange(500) >= 290).int(), position, position + torch.randn(500, 3) / 5, torch.randn(500, 5).softmax(1)
    )
    reference = reference_engine()
    engine = engine_named(name)
    expected = reference.merge(voxels, spheres, rule)
    got = engine.merge(on(engine, voxels), on(engine, spheres), rule)
    assert (expected.instance >= 0).sum() > 100
    assert torch.equal(got.instance.cpu(), expected.instance)
    assert torch.allclose(got.statistics.cpu(), expected.statistics, atol=1e-4)
    counts = engine.count_classes(on(engine, voxels), on(engine, spheres)).cpu()
    real = spheres.score >= 0
    assert torch.allclose(counts[real], reference.count_classes(voxels, spheres)[real], atol=0.02)
    for hard in (False, True):
        logits = torch.randn(300, 21) * 5
        for ours, theirs in zip(
            engine.classify(logits.to(engine.device), hard), reference.classify(logits, hard), strict=True
        ):
            assert torch.allclose(ours.cpu().float(), theirs.float(), atol=1e-5)


@pytest.mark.parametrize("floor", [None, 0])
@pytest.mark.parametrize("name", ALL)
def test_the_shipped_weights_give_the_same_objects(name, floor):
    sample = scenes.view().moved(scenes.POSE)
    if name == "triton" and not torch.cuda.is_available():  # the interpreter is slow, so it gets one chair
        if floor is None:
            pytest.skip("one chair shows too little to find the floor")
        sample = sample[np.linalg.norm(sample.xyz - [2.7, 1.7, 0.4], axis=1) < 0.9]
    engines = reference_engine(), engine_named(name, low_precision=True)
    expected, got = (Detector(load_weights(), engine).detect(sample.xyz, sample.rgb, "z", floor) for engine in engines)
    scenes.assert_same(scenes.places(got.objects), scenes.places(expected.objects), within=0.02)
    assert (got.semantic == expected.semantic).mean() > 0.99
    centers = np.array([each.center for each in expected.objects])  # objects whose scores tie may come in either order
    twins = [np.linalg.norm(centers - each.center, axis=1).argmin() for each in got.objects]
    assert (np.append(twins, -1)[got.instance] == expected.instance).mean() > 0.99


def tiny(recipe):
    torch.manual_seed(0)
    config = ARCHITECTURES[recipe]
    narrow = (32,) * len(config.widths)
    return Network(replace(config, widths=narrow, pyramid=narrow, blocks=(0,) * len(narrow))).randomize()


@pytest.mark.parametrize("name", ["numba", "spconv"])
def test_the_papers_network_agrees(name):
    request = Request(*random_scans(0, [3000], 0, 0.6)[0][:2], "z")
    expected, got = (
        Detector(tiny("paper"), engine).detect_batch([request] * 2, 0)[1]
        for engine in (reference_engine(), engine_named(name))
    )
    assert (got.semantic == expected.semantic).mean() > 0.999
    scenes.assert_same(scenes.places(got.objects[:5]), scenes.places(expected.objects[:5]), within=1e-3)


def test_a_prediction_from_tritons_padded_buffers_decodes_on_the_host():
    """As it does when there is a picture."""
    scans = random_scans(0, [300], 0, 0.6)
    host = engine_named("numba")

    def decoded(engine):
        network = tiny("default").fold(engine)
        config = network.config
        with torch.inference_mode():
            arrays = engine.run(
                lambda grid: flattened(grid, network(engine, grid)), scans, config.voxel_size, config.levels
            )
            return decode(config, host, *restored(config, 1, arrays))

    expected = decoded(host)
    got = decoded(engine_named("triton"))
    assert torch.equal(got.semantic, expected.semantic)
    assert torch.equal(got.instance, expected.instance)
    assert torch.allclose(got.spheres[0, :5], expected.spheres[0, :5], atol=1e-3)


def test_a_frame_takes_the_torch_engine_few_operations():
    """On a GPU each is a launch."""
    detector = Detector(load_weights(), reference_engine())
    request = two_views()[0].request()
    with torch.profiler.profile() as profile:
        detector.detect_batch([request])
    assert 300 < sum(event.cpu_parent is None for event in profile.events()) < 1200


def test_an_engine_on_the_wrong_device_is_refused():
    with pytest.raises(InputError, match="not available on cpu"):
        Detector.load(device="cpu", engine="triton")
