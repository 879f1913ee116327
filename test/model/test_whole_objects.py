import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.geometry.rigid import yaw_rotation
from sphere_rpn_core.model import boxes
from sphere_rpn_core.model.whole_objects import down_to_floor, pooled_boxes, whole_object

CENTER = np.array([2.0, -1.0, 0.5])


def code_of(size, yaw):
    return boxes.encode(*(torch.tensor(np.array([value], float)) for value in (CENTER, size, yaw)))[0].numpy()


@given(st.tuples(*[st.floats(0.1, 3)] * 3), st.floats(-7, 7))
def test_a_box_and_its_front_survive_their_code(size, yaw):
    corners = Box(CENTER, np.array(size), yaw_rotation(yaw)).corners()
    box, front = whole_object(code_of(size, yaw), corners)
    assert box.holds(corners, 1e-6).all()
    assert box.size == pytest.approx([max(size[:2]), min(size[:2]), size[2]])
    assert front == pytest.approx(yaw_rotation(yaw)[:, 0], abs=1e-6)


def test_opinions_that_differ_by_half_a_turn_give_the_box_and_no_front():
    codes = [code_of((0.8, 2, 1), yaw) for yaw in (0.3, 0.3 + np.pi, 1.0, 1.0)]
    scores_labels_centers = [[0.8, 3, *CENTER], [0.8, 3, *CENTER], [0.9, 4, *CENTER], [0.9, 3, *CENTER + 2]]
    (code,) = pooled_boxes(np.array([[*CENTER, 1]]), np.array([3]), np.hstack([scores_labels_centers, codes]))
    box, front = whole_object(code, CENTER[None])
    assert box.size == pytest.approx([2, 0.8, 1], abs=0.01)
    assert front is None


def test_a_box_grows_to_what_was_seen_but_not_to_a_stray():
    seen = CENTER + np.array([[0.9, 0, 0]] * 99 + [[0, 0, 5]])
    box, _ = whole_object(code_of((1, 0.8, 1), 0), seen)
    assert box.size == pytest.approx([1.4, 0.8, 1], abs=0.01)


@pytest.mark.parametrize(("bottom", "expected"), [(0.45, 0), (-0.1, 0), (3, 3)])
def test_a_box_reaches_the_floor_of_its_own_storey(bottom, expected):
    heights = down_to_floor(Box.upright(np.array([0, 0, bottom + 0.25, 1, 1, 0.5, 0]))).corners()[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((expected, bottom + 0.5))
