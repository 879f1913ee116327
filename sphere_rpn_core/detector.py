"""points -> level frame -> voxels -> network -> spheres -> objects"""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from .arrays import Array
from .choices import MIN_SCORE
from .cloud.checks import checked_colours, checked_points, near_origin
from .cloud.level import Level, Up, find_levels
from .model.decode import Decoded, decode
from .model.instances import bounding_sphere, label_points, upright_box
from .model.network import Network
from .model.weights import SHIPPED, load_weights
from .results import Box, DetectedObject, Detections
from .sparse.choose import choose_engine
from .sparse.engine import TorchEngine
from .sparse.grid import Grid, Scan

_ANY_WAY_UP = ("door", "window", "picture", "curtain", "shower_curtain", "cabinet", "bookshelf")


class Request(NamedTuple):
    """One cloud of a batch; see `Detector.detect`."""

    xyz: ArrayLike
    rgb: ArrayLike | None = None
    up: Up = "auto"
    floor: float | None = None
    level: Level | None = None  # in place of `up` and `floor`, from a caller that has found it already


class Detector:
    def __init__(self, network: Network, engine: TorchEngine) -> None:
        self.network, self.engine = network.fold(engine), engine
        self.classes, self.object_classes = network.shape.classes, network.shape.object_classes
        self.min_score = MIN_SCORE
        self._one_at_a_time = Lock()

    @classmethod
    def load(cls, path: str | Path | None = None, device: str = "auto", engine: str = "auto") -> "Detector":
        """The shipped weights unless `path` names others, on the GPU if there is one."""
        return cls(load_weights(Path(path).expanduser() if path else SHIPPED), choose_engine(engine, device))

    def detect(
        self, xyz: ArrayLike, rgb: ArrayLike | None = None, up: Up = "auto", floor: float | None = None,
        min_score: float | None = None,
    ) -> Detections:  # fmt: skip
        """Finds the objects in (N, 3) points in metres, with (N, 3) uint8 colours if there are any.

        `up` is "auto", "optical" for a camera's view with z forward, an axis such as "z", or a vector. `floor` is the
        floor's height along it, if known. A `min_score` of 0 gives all proposals.
        """
        return self.detect_batch([Request(xyz, rgb, up, floor)], min_score)[0]

    def detect_batch(self, requests: Sequence[Request], min_score: float | None = None) -> list[Detections]:
        """`detect` for several clouds in one pass through the network."""
        if not requests:
            return []
        levels, scans = zip(*map(self.levelled, requests), strict=True)
        shape = self.network.shape
        with self._one_at_a_time, torch.inference_mode():
            decoded = Decoded(*self.engine.run(self._on_device, scans, shape.voxel_size, shape.levels))
        edges = np.cumsum([0, *(len(scan.xyz) for scan in scans)])
        threshold = self.min_score if min_score is None else min_score
        return [self._objects(decoded, i, slice(*edges[i : i + 2]), level, threshold) for i, level in enumerate(levels)]

    def levelled(self, request: Request) -> tuple[Level, Scan]:
        xyz = checked_points(request.xyz)
        rgb = checked_colours(request.rgb, len(xyz))
        level = request.level or self.likeliest(find_levels(xyz, request.up, request.floor), xyz, rgb)
        points, to_level = near_origin(xyz, level)
        return level, Scan(points, rgb, to_level)

    def likeliest(self, levels: Sequence[Level], xyz: Array, rgb: Array | None) -> Level:
        """Where geometry leaves up in doubt, the right way up is the one in which furniture looks like furniture."""
        if len(levels) == 1:
            return levels[0]
        step = len(xyz) // 2_000_000 | 1
        rows = step * np.flatnonzero(np.abs(xyz[::step] - levels[0].origin).max(1) < 6)
        tries = self.detect_batch(
            [Request(xyz[rows], None if rgb is None else rgb[rows], level=level) for level in levels], 0.3
        )
        belief = np.array([sum(o.score**4 for o in found.objects if o.label not in _ANY_WAY_UP) for found in tries])
        belief[0] = 1.3 * belief[0] + 0.2
        return levels[int(belief.argmax())]

    def _on_device(self, grid: Grid) -> Decoded:
        return decode(self.network.shape, self.engine, grid, self.network(self.engine, grid))

    def _objects(self, decoded: Decoded, scan: int, points: slice, level: Level, min_score: float) -> Detections:
        score, voxel_of_point = decoded.score[scan], decoded.voxel_of_point[points]
        kept = np.argsort(-score, kind="stable")[: np.count_nonzero(score >= max(min_score, 0))]
        rank = np.full(len(score), -1, np.int32)
        rank[kept] = np.arange(len(kept))
        instance, semantic, counts = label_points(voxel_of_point, decoded.owner, decoded.semantic, rank)
        owned = np.flatnonzero((decoded.owner >= 0) & (decoded.scan == scan))
        owner, objects = decoded.owner[owned], []
        for index, count in zip(kept, counts, strict=False):
            sphere, own = decoded.spheres[scan, index], decoded.position[owned[owner == index]]
            box = Box.upright(upright_box(own) if count else np.array([*sphere[:3], *[2 * sphere[3]] * 3, 0]))
            if count and self.network.shape.class_head:  # steadier than the predicted sphere, and it does bound them
                sphere = bounding_sphere(own[box.holds(own, 0.01)])
            centre, radius, box = sphere[:3], float(sphere[3]), box.moved(level.rotation.T, level.origin)
            label = self.classes[decoded.label[scan, index]]
            objects.append(DetectedObject(label, float(score[index]), level.to_cloud(centre), radius, box, int(count)))
        return Detections(objects, instance, semantic, level)
