import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.model.losses import soft_iou
from sphere_rpn_core.model.targets import ground_truth_spheres
from sphere_rpn_core.sparse.spheres import sphere_iou

spheres = st.tuples(*[st.floats(-1, 1, width=32)] * 3, st.floats(0.25, 1.5, width=32))


@given(spheres, spheres)
def test_iou_matches_sampling(first, second):
    points = np.random.default_rng(0).normal(size=(40_000, 3))
    points *= np.random.default_rng(1).random((len(points), 1)) ** (1 / 3) / np.linalg.norm(
        points, axis=1, keepdims=True
    )
    small, large = sorted((first, second), key=lambda sphere: sphere[3])
    shared = small[3] ** 3 * (np.linalg.norm(points * small[3] + small[:3] - large[:3], axis=1) < large[3]).mean()
    expected = shared / (small[3] ** 3 + large[3] ** 3 - shared)
    assert sphere_iou(torch.tensor(first), torch.tensor(second)).item() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 0, 1), 1),
        ((0, 0, 0, 0.5), 1 / 8),
        ((0.3, 0, 0, 0.5), 1 / 8),
        ((1, 0, 0, 1), 5 / 27),
        ((2, 0, 0, 1), 0),
        ((9, 0, 0, 1), 0),
    ],
    ids=["equal", "concentric", "nested", "overlapping", "touching", "disjoint"],
)
def test_special_cases_have_their_values_and_finite_gradients(other, expected):
    other = torch.tensor(other, dtype=torch.float32, requires_grad=True)
    iou = sphere_iou(torch.tensor([0, 0, 0, 1.0]), other)
    iou.backward()
    assert iou.item() == pytest.approx(expected, abs=1e-5)
    assert torch.isfinite(other.grad).all()


def test_ground_truth_is_the_mean_and_the_farthest_point():
    points = torch.tensor([[0, 0, 0], [0, 0, 0], [3, 0, 0], [5, 5, 4], [5, 5, 6.0]])
    assert ground_truth_spheres(points, torch.tensor([0, 0, 0, 1, 1]), 2).tolist() == [[1, 0, 0, 2], [5, 5, 5, 1]]


def test_soft_iou_falls_as_a_sphere_leaves_its_points():
    points = torch.cat([torch.zeros(50, 3), torch.full((50, 3), 9.0)])
    guesses = torch.tensor([[0, 0, 0, 1], [1, 0, 0, 1], [4, 0, 0, 1.0]])
    assert soft_iou(points, guesses, guesses[:1].expand(3, 4)).tolist() == pytest.approx([0.9933, 0.5, 0], abs=1e-3)


@pytest.mark.parametrize("sides_seen", [4, 2])
def test_a_box_turns_to_its_object_and_ignores_strays(sides_seen):
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 3))
    side = np.arange(len(points)) % sides_seen
    points[np.arange(len(points)), side % 2] = np.where(side < 2, 0.5, -0.5)
    cos, sin = np.cos(0.5), np.sin(0.5)
    points = points * [2, 1, 0.8] @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + [5, 6, 0.4]
    points[1:4] += [[0.6, 0, 1], [0, 0.9, 0], [0, 0, 1.2]]
    box = Box.around(points)
    yaw = np.arctan2(box.rotation[1, 0], box.rotation[0, 0])
    assert [*box.center, *box.size, yaw] == pytest.approx([5, 6, 0.4, 2, 1, 0.8, 0.5], abs=0.07)
