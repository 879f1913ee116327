from dataclasses import replace

import numpy as np
import scenes

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.data.sample import UNLABELED
from sphere_rpn_core.training import sensor_faults


def changed(augmentation):
    """The view as it is recorded, numbered in `patch`, and some of its augmentations."""
    view = replace(scenes.view(), sensor=np.zeros(3)).thinned(0.017).moved(scenes.POSE)
    view = replace(view, patch=np.arange(len(view)))
    results = [augmentation(view, np.random.default_rng(seed)) for seed in range(20)]
    return view, [result for result in results if result is not view]


def test_raw_depth_moves_points_along_their_rays_and_unlabels_strays():
    view, results = changed(sensor_faults.raw_depth)
    assert any((result.label == UNLABELED).any() for result in results)
    for result in results:
        labeled = result[result.label != UNLABELED]
        before = view.xyz[labeled.patch] - view.sensor
        after = labeled.xyz - view.sensor
        assert len(result) < len(view)
        assert np.abs(np.cross(before, after)).max() < 1e-4
        assert 0.002 < np.linalg.norm(after - before, axis=1).mean() < 0.1


def test_a_lower_camera_does_not_see_the_wall_behind_the_sofa():
    def wall_over_sofa(sample):
        _, y, z = sample.xyz[sample.label == CLASSES.index("wall")].T
        return np.count_nonzero((np.abs(y - 2.5) < 0.3) & (z < 1))

    view, results = changed(sensor_faults.lower_camera)
    assert min(map(wall_over_sofa, results)) < wall_over_sofa(view) / 2
