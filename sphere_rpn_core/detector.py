r"""points -> gravity-aligned frame -> voxels -> network -> spheres -> objects
\-> picture -> image model ------------------/
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .classes import FLOOR_CLASS
from .cloud.checks import checked_colors, checked_points
from .cloud.gravity import GravityFrame, Up, gravity_hypotheses, near_origin
from .cloud.labeled_floor import with_labeled_floor
from .geometry.downsample import odd_stride
from .model.decode import Decoded, decode
from .model.host_copy import flattened, restored
from .model.instances import detections_of
from .model.network import Network
from .model.weights import SHIPPED, load_weights
from .results import Detections
from .sparse.auto import load_engine
from .sparse.engine import TorchEngine
from .sparse.grid import Grid, Scan
from .util.arrays import Array
from .util.choices import MIN_SCORE
from .vision.branch import PictureBranch, View
from .vision.loader import ImageModelLoader
from .vision.picture import Picture, picture_of
from .vision.storage import PictureHeads, heads_of

# For choosing which way is up.
_TRIAL_POINTS = 2_000_000
_TRIAL_REACH = 6.0  # metres from the middle of the cloud
_TRIAL_MIN_SCORE = 0.3
_SCORE_POWER = 4  # so that one sure object outweighs many doubtful ones
_FIRST_CHOICE_GAIN = 1.3  # geometry's first choice stays unless another is clearly better...
_FIRST_CHOICE_BONUS = 0.2  # ...also in a room with next to no furniture


class Request(NamedTuple):
    """One cloud of a batch; see `Detector.detect`."""

    xyz: ArrayLike
    rgb: ArrayLike | None = None
    up: Up = "auto"
    floor: float | None = None
    gravity_frame: GravityFrame | None = None  # in place of `up` and `floor`, from a caller that has found it already
    picture: Picture | None = None  # the camera's own; without it, one is rebuilt from the cloud if that can be done
    points_alone: bool = False


class Detector:
    def __init__(self, network: Network, engine: TorchEngine, image_model: ImageModelLoader | None = None) -> None:
        self.network = network.fold(engine)
        self.image_model = image_model or ImageModelLoader("none", engine.device)
        self.engine = engine
        self.min_score = MIN_SCORE
        self._one_at_a_time = Lock()
        self.use_heads(network.attachment and heads_of(network.attachment))

    def use_heads(self, heads: PictureHeads | None) -> None:
        """Sets what reads the picture, and with it the taught classes, which follow the network's own."""
        self._picture_branch = heads and PictureBranch(self.network.config, heads)
        self._config = self._picture_branch.config if self._picture_branch else self.network.config
        self.classes = self._config.classes
        self.object_classes = self._config.object_classes
        self.traits = self._config.traits

    @classmethod
    def load(
        cls,
        path: str | Path | None = None,
        device: str = "auto",
        engine: str = "auto",
        image_model: str | Path = "auto",
        wait_for_download: bool = True,
    ) -> "Detector":
        """The shipped weights unless `path` names others, on the fastest engine that is right on this computer.

        `image_model` is "auto" for the hub's, which is downloaded once; "none" for points alone; or a folder.
        """
        weights = Path(path).expanduser() if path else SHIPPED
        network = load_weights(weights)
        chosen = load_engine(engine, device, weights)
        setting = image_model if network.attachment else "none"
        return cls(network, chosen, ImageModelLoader(setting, chosen.device, wait_for_download))

    @property
    def image_model_status(self) -> str:
        """Whether the picture is used and, if not, why."""
        return self.image_model.status if self._picture_branch else "off: these weights use points alone"

    def detect(
        self,
        xyz: ArrayLike,
        rgb: ArrayLike | None = None,
        up: Up = "auto",
        floor: float | None = None,
        min_score: float | None = None,
    ) -> Detections:
        """Finds the objects in (N, 3) points in metres, with (N, 3) uint8 colours if there are any.

        `up` is "auto", "optical" for a camera's view with z forward, an axis such as "z", or a vector. `floor` is the
        floor's height along it, if known. A `min_score` of 0 gives all proposals.
        """
        return self.detect_batch([Request(xyz, rgb, up, floor)], min_score)[0]

    def detect_batch(self, requests: Sequence[Request], min_score: float | None = None) -> list[Detections]:
        """`detect` for several clouds in one pass through the network."""
        if not requests:
            return []
        threshold = self.min_score if min_score is None else min_score
        gravity_frames, scans = zip(*map(self.align, requests), strict=True)
        with self._one_at_a_time, self.engine.watching_device(), torch.inference_mode():
            views = [self._view(*parts) for parts in zip(requests, gravity_frames, scans, strict=True)]
            detections = self._detect_aligned(gravity_frames, scans, views, threshold)
            for index, view in enumerate(views):
                if view and view.gravity_frame.floor is None:
                    detections[index] = self._on_labeled_floor(requests[index], view, detections[index], threshold)
        return detections

    def align(self, request: Request) -> tuple[GravityFrame, Scan]:
        """Checks a request, and finds its gravity-aligned frame."""
        xyz = checked_points(request.xyz)
        rgb = checked_colors(request.rgb, len(xyz))
        gravity_frame = request.gravity_frame
        if gravity_frame is None:
            gravity_frame = self.select_gravity_frame(gravity_hypotheses(xyz, request.up, request.floor), xyz, rgb)
        points, to_gravity = near_origin(xyz, gravity_frame)
        return gravity_frame, Scan(points, rgb, to_gravity)

    def select_gravity_frame(self, hypotheses: Sequence[GravityFrame], xyz: Array, rgb: Array | None) -> GravityFrame:
        """Where geometry leaves up in doubt, the right way up is the one in which furniture looks like furniture."""
        if len(hypotheses) == 1:
            return hypotheses[0]
        stride = odd_stride(len(xyz), _TRIAL_POINTS)
        rows = stride * np.flatnonzero(np.abs(xyz[::stride] - hypotheses[0].origin).max(1) < _TRIAL_REACH)
        points = xyz[rows]
        colors = None if rgb is None else rgb[rows]
        trials = [Request(points, colors, gravity_frame=hypothesis, points_alone=True) for hypothesis in hypotheses]
        evidence = [self._evidence_of_up(found) for found in self.detect_batch(trials, _TRIAL_MIN_SCORE)]
        evidence[0] = _FIRST_CHOICE_GAIN * evidence[0] + _FIRST_CHOICE_BONUS
        return hypotheses[int(np.argmax(evidence))]

    def _evidence_of_up(self, found: Detections) -> float:
        telling = [detected for detected in found.objects if not self.traits[detected.label].same_upside_down]
        return sum(detected.score**_SCORE_POWER for detected in telling)

    def _view(self, request: Request, gravity_frame: GravityFrame, scan: Scan) -> View | None:
        image_model = self.image_model.model
        if image_model is None or self._picture_branch is None or request.points_alone:
            return None
        if request.picture is None:
            picture = picture_of(checked_points(request.xyz), scan.rgb, gravity_frame)
        else:
            picture = request.picture.upright(gravity_frame.up)
        return None if picture is None else View(picture, image_model.features(picture.pixels), gravity_frame)

    def _detect_aligned(
        self, frames: Sequence[GravityFrame], scans: Sequence[Scan], views: Sequence[View | None], min_score: float
    ) -> list[Detections]:
        decoded = self._decode(scans, views)
        point_ranges = pairwise(np.cumsum([0, *(len(scan.xyz) for scan in scans)]))
        return [
            detections_of(self._config, decoded, scan, slice(*points), frames[scan], min_score)
            for scan, points in enumerate(point_ranges)
        ]

    def _on_labeled_floor(self, request: Request, view: View, found: Detections, min_score: float) -> Detections:
        """The picture may show a floor that geometry missed, such as a shiny one. Then the points are read again."""
        if FLOOR_CLASS not in self.classes:
            return found
        xyz = checked_points(request.xyz)
        frame = with_labeled_floor(view.gravity_frame, xyz, found.semantic, self.classes.index(FLOOR_CLASS))
        if frame is None:
            return found
        _, scan = self.align(request._replace(gravity_frame=frame))
        return self._detect_aligned([frame], [scan], [view._replace(gravity_frame=frame)], min_score)[0]

    def _decode(self, scans: Sequence[Scan], views: Sequence[View | None]) -> Decoded:
        config = self.network.config
        if self._picture_branch is None or not any(views):
            return Decoded(*self.engine.run(self._on_device, scans, config.voxel_size, config.levels))
        arrays = self.engine.run(self._predict, scans, config.voxel_size, config.levels)
        return self._picture_branch.decode(*restored(config, len(scans), arrays), views)

    def _predict(self, grid: Grid) -> list[Tensor]:
        return flattened(grid, self.network(self.engine, grid))

    def _on_device(self, grid: Grid) -> Decoded:
        return decode(self.network.config, self.engine, grid, self.network(self.engine, grid))
