import numpy as np
import pytest
from scipy import ndimage

from sphere_rpn_core.geometry.clusters import connected_components


@pytest.mark.parametrize("seed", range(3))
def test_components_are_those_of_a_dense_grid(seed):
    occupied = np.random.default_rng(seed).random((12, 12, 12)) < 0.08
    expected = ndimage.label(occupied, np.ones((3, 3, 3)))[0][occupied]
    components = connected_components((np.argwhere(occupied) - 5.5) * 0.1, 0.1)
    assert np.array_equal(components, expected - 1)
