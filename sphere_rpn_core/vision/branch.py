"""The detector's second branch: picture -> image model -> classes, fused with the sparse network's prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..cloud.gravity import GravityFrame
from ..model.architecture import Architecture
from ..model.decode import Decoded, decode
from ..model.network import Prediction
from ..sparse.choose import choose_engine
from ..sparse.grid import Grid
from .fusion import fuse_semantics, rescore_spheres
from .head import PictureHead
from .image_model import Features
from .patches import Taps, patch_shapes, project, taps_of
from .picture import Picture

_STAND_IN = "clutter"  # for a class of the head that the network lacks


class View(NamedTuple):
    """One scan's upright picture, and what the image model saw in it."""

    picture: Picture
    features: Features
    gravity_frame: GravityFrame


class PictureBranch:
    """Runs on the host, wherever the two networks ran."""

    def __init__(self, config: Architecture, head: PictureHead) -> None:
        self._config = config
        self._head = head
        self._engine = choose_engine("numba", "cpu")
        names = [name if name in config.classes else _STAND_IN for name in head.classes]
        shared = [name for name in config.classes if name in names]
        self._columns = torch.tensor([config.classes.index(name) for name in shared], dtype=torch.long)
        self._to_shared = torch.tensor([[float(name == other) for other in shared] for name in names])

    def decode(self, grid: Grid, predicted: Prediction, views: Sequence[View | None]) -> Decoded:
        """As `model.decode`, with arrays. `views` has an entry for each scan of the grid."""
        positions = grid.positions()
        seen = []
        fused = []
        for scan, view in enumerate(views):
            if view is not None:
                voxels = torch.nonzero(grid.cells[0][:, 0] == scan)[:, 0]
                rows, logits = self._classify(view, positions.index_select(0, voxels))
                seen.append(voxels[rows])
                fused.append(fuse_semantics(predicted.semantic.index_select(0, seen[-1]), logits, self._columns))
        voxels = torch.cat(seen)
        log_probability = torch.cat(fused)
        predicted = predicted._replace(
            semantic=predicted.semantic.index_copy(0, voxels, log_probability),
            logits=rescore_spheres(self._config, grid, predicted.logits, log_probability.exp(), voxels),
        )
        return Decoded(*(tensor.numpy() for tensor in decode(self._config, self._engine, grid, predicted)))

    def _classify(self, view: View, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of the `positions` that the picture shows, and their logits for the classes that both know."""
        rows, projected = project(view.picture, positions.numpy(), view.gravity_frame)
        shapes = patch_shapes(projected, *view.features.patches.shape[:2])
        taps = taps_of(projected, shapes)
        logits = self._head(
            Features(*(part[None] for part in view.features)),
            shapes[None],
            Taps(*(part[None] for part in taps)),
            height=torch.from_numpy(projected.position[None, :, 2]),
            floor_known=torch.tensor([float(view.gravity_frame.floor is not None)]),
        )[0]
        if self._to_shared.shape[0] == self._to_shared.shape[1] == self._to_shared.trace():
            return torch.from_numpy(rows), logits
        return torch.from_numpy(rows), (logits.softmax(1) @ self._to_shared).clamp(min=1e-30).log()
