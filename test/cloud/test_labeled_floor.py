import numpy as np
import pytest

from sphere_rpn_core.cloud.gravity import FloorSource, GravityFrame
from sphere_rpn_core.cloud.labeled_floor import with_labeled_floor

FLOOR, OTHER = 0, 1
GUESS = GravityFrame(np.eye(3), np.array([0, 0, -0.9]), floor_seen=False, floor_source=FloorSource.GUESS)


def labeled(*layers):
    """Each layer is a class, a number of points, and their lowest and highest z."""
    rng = np.random.default_rng(0)
    xyz = np.concatenate([rng.uniform((1, -1, low), (3, 1, high), (count, 3)) for _, count, low, high in layers])
    return xyz, np.concatenate([np.full(count, label) for label, count, _, _ in layers])


def test_the_floor_is_over_its_reflections():
    xyz, semantic = labeled((FLOOR, 400, -0.36, -0.34), (FLOOR, 600, -0.7, -0.35), (OTHER, 9000, -0.35, 2))
    assert with_labeled_floor(GUESS, xyz, semantic, FLOOR).floor == pytest.approx(-0.35, abs=0.01)


@pytest.mark.parametrize(
    "layers",
    [
        [(FLOOR, 50, -0.36, -0.34), (OTHER, 9000, -0.35, 2)],
        [(FLOOR, 1000, -2, 0), (OTHER, 9000, 0, 2)],
        [(FLOOR, 3000, -0.36, -0.34), (OTHER, 7000, -1.1, 1)],
        [(-1, 100, 0, 1)],
    ],
    ids=["a speck", "no plane", "a table top", "no valid point"],
)
def test_what_is_no_floor_leaves_it_unknown(layers):
    assert with_labeled_floor(GUESS, *labeled(*layers), FLOOR) is None
