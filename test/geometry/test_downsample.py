import numpy as np

from sphere_rpn_core.geometry.downsample import voxel_downsample


def test_one_point_of_every_voxel_is_kept():
    cells = np.indices((4, 4, 4)).reshape(3, -1).T - 2
    assert np.array_equal(voxel_downsample(np.repeat(cells, 2, axis=0) + 0.5, 1, 100), cells + 0.5)
