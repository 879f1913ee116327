"""The detector's second branch: picture -> image model -> classes, fused with the sparse network's prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..cloud.gravity import GravityFrame
from ..model.architecture import Architecture
from ..model.decode import Decoded, decode
from ..model.network import Prediction
from ..sparse.choose import choose_engine
from ..sparse.grid import Grid
from ..util.arrays import Array
from .fusion import doubt_specks, fuse_semantics, rescore_spheres
from .head import PictureHead
from .image_model import Features
from .patches import Taps, patch_coverage, patch_shapes, project, taps_of
from .picture import Picture

_STAND_IN = "clutter"  # for a class of the head that the network lacks


class View(NamedTuple):
    """One scan's upright picture, and what the image model saw in it."""

    picture: Picture
    features: Features
    gravity_frame: GravityFrame


class _Reading(NamedTuple):
    """What a picture says of the S voxels that it shows."""

    voxels: Tensor  # (S,) their rows in the grid
    logits: Tensor  # (S, the classes that the head and the network share)
    coverage: Tensor  # (S,) how much of a patch each fills


class PictureBranch:
    """Runs on the host, wherever the two networks ran."""

    def __init__(self, config: Architecture, head: PictureHead) -> None:
        self._config = config
        self._head = head
        self._engine = choose_engine("numba", "cpu")
        names = [name if name in config.classes else _STAND_IN for name in head.classes]
        shared = [name for name in config.classes if name in names]
        self._columns = torch.tensor([config.classes.index(name) for name in shared], dtype=torch.long)
        self._to_shared = None
        if names != shared:
            self._to_shared = torch.tensor([[float(name == other) for other in shared] for name in names])

    def decode(self, grid: Grid, predicted: Prediction, views: Sequence[View | None]) -> Decoded:
        """As `model.decode`, with arrays. `views` has an entry for each scan of the grid."""
        positions = grid.positions().numpy()
        scans = grid.cells[0][:, 0].numpy()
        readings = [self._read(view, positions, scans == scan) for scan, view in enumerate(views) if view]
        seen, picture_logits, coverage = (torch.cat(column) for column in zip(*readings, strict=True))

        log_probability = fuse_semantics(predicted.semantic.index_select(0, seen), picture_logits, self._columns)
        predicted = predicted._replace(
            semantic=predicted.semantic.index_copy(0, seen, log_probability),
            logits=rescore_spheres(self._config, grid, predicted.logits, log_probability.exp(), seen),
        )
        decoded = Decoded(*(tensor.numpy() for tensor in decode(self._config, self._engine, grid, predicted)))
        return doubt_specks(decoded, seen.numpy(), coverage.numpy())

    def _read(self, view: View, positions: Array, in_scan: Array) -> _Reading:
        voxels = np.flatnonzero(in_scan)
        rows, projected = project(view.picture, positions.take(voxels, 0), view.gravity_frame)
        patch_grid = view.features.patches.shape[:2]
        shapes = patch_shapes(projected, *patch_grid)
        logits = self._head(
            Features(*(part[None] for part in view.features)),
            shapes[None],
            Taps(*(part[None] for part in taps_of(projected, shapes))),
            height=torch.from_numpy(projected.position[None, :, 2]),
            floor_known=torch.tensor([float(view.gravity_frame.floor is not None)]),
        )[0]
        if self._to_shared is not None:
            logits = (logits.softmax(1) @ self._to_shared).clamp(min=1e-30).log()
        coverage = patch_coverage(view.picture, projected, self._config.voxel_size, *patch_grid)
        return _Reading(torch.from_numpy(voxels[rows]), logits, torch.from_numpy(coverage))
