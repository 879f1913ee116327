import numpy as np
import scenes
from robots import Robot

from sphere_rpn_core.sensors.rate_limit import RateLimit
from sphere_rpn_core.util.time import SECOND


def test_fusion_finds_what_no_sparse_frame_shows_alone(detector):
    sample = scenes.view()
    order = np.random.default_rng(0).permutation(len(sample))
    scores = {}
    for frames in (1, 20):
        robot = Robot(detector, fuse_frames=frames)
        result = [robot.see(sample[order[part::150]]) for part in range(20)][-1]
        assert len(result.found.instance) == len(result.posed.frame.cloud)
        scores[frames] = sum(found.score for found in result.found.objects)
    assert scores[20] > scores[1] + 0.5


def test_the_rate_limit_goes_by_stamps():
    limit = RateLimit()
    assert sum(limit.admits(100 * SECOND + frame * SECOND // 5, max_rate=2.0) for frame in range(50)) == 20
