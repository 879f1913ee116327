"""The detector's second branch: picture -> image model -> classes, fused with the sparse network's prediction."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..classes import CATCH_ALL_CLASS, STRUCTURE_CLASSES
from ..cloud.gravity import GravityFrame
from ..model.architecture import Architecture
from ..model.decode import Decoded, decode
from ..model.network import Prediction
from ..sparse.choose import choose_engine
from ..sparse.grid import Grid
from ..util.arrays import Array
from .fusion import doubt_specks, fuse_semantics, rescore_spheres
from .image_model import Features
from .insertion import Insertion, inserted
from .patches import Taps, patch_coverage, patch_shapes, project, taps_of
from .picture import Picture
from .storage import PictureHeads
from .taught import Voxels, find_objects


class View(NamedTuple):
    """One scan's upright picture, and what the image model saw in it."""

    picture: Picture
    features: Features
    gravity_frame: GravityFrame


class _Reading(NamedTuple):
    """What is known of the S voxels that one picture shows."""

    view: View
    rows: Array  # (S,) in the grid
    log_probability: Tensor  # (S, classes), fused
    taps: Taps
    coverage: Array  # (S,) how much of a patch each fills


class PictureBranch:
    """Runs on the host, wherever the two networks ran. `config` is the network's with the taught classes added."""

    def __init__(self, network_config: Architecture, heads: PictureHeads) -> None:
        self._network_config = network_config
        self._heads = heads._replace(taught=tuple(t for t in heads.taught if t.name not in network_config.classes))
        self._engine = choose_engine("numba", "cpu")
        classes = network_config.classes
        traits = {taught.name: taught.traits for taught in self._heads.taught}
        self.config = network_config.with_classes(
            (*classes, *traits), {**network_config.traits, **traits}, network_config.boxed_classes
        )
        self._structure = [index for index, name in enumerate(classes) if name in STRUCTURE_CLASSES]

        names = [name if name in classes else CATCH_ALL_CLASS for name in heads.semantic.classes]
        shared = [name for name in classes if name in names]
        self._columns = torch.tensor([classes.index(name) for name in shared], dtype=torch.long)
        self._to_shared = None
        if names != shared:
            self._to_shared = torch.tensor([[float(name == other) for other in shared] for name in names])

    def decode(self, grid: Grid, predicted: Prediction, views: Sequence[View | None]) -> Decoded:
        """As `model.decode`, with arrays. `views` has an entry for each scan of the grid."""
        positions = grid.positions().numpy()
        scans = grid.cells[0][:, 0].numpy()
        readings = [
            self._read(view, np.flatnonzero(scans == scan), positions, predicted.semantic)
            for scan, view in enumerate(views)
            if view
        ]
        seen = torch.from_numpy(np.concatenate([reading.rows for reading in readings]))
        log_probability = torch.cat([reading.log_probability for reading in readings])
        fused = predicted._replace(
            semantic=predicted.semantic.index_copy(0, seen, log_probability),
            logits=rescore_spheres(self._network_config, grid, predicted.logits, log_probability.exp(), seen),
        )
        decoded = Decoded(*(tensor.numpy() for tensor in decode(self._network_config, self._engine, grid, fused)))
        decoded = doubt_specks(decoded, seen.numpy(), np.concatenate([reading.coverage for reading in readings]))
        if not self._heads.taught:
            return decoded
        return inserted(decoded, [new for reading in readings for new in self._taught_objects(reading, positions)])

    def _read(self, view: View, rows: Array, positions: Array, points_logits: Tensor) -> _Reading:
        shown, projected = project(view.picture, positions.take(rows, 0), view.gravity_frame)
        rows = rows[shown]
        patch_grid = view.features.patches.shape[:2]
        shapes = patch_shapes(projected, *patch_grid)
        taps, match = taps_of(projected, shapes)
        logits = self._heads.semantic(
            Features(*(part[None] for part in view.features)),
            shapes[None],
            Taps(*(part[None] for part in taps)),
            height=torch.from_numpy(projected.position[None, :, 2]),
            floor_known=torch.tensor([float(view.gravity_frame.floor is not None)]),
        )[0]
        if self._to_shared is not None:
            logits = (logits.softmax(1) @ self._to_shared).clamp(min=1e-30).log()
        return _Reading(
            view=view,
            rows=rows,
            log_probability=fuse_semantics(
                points_logits.index_select(0, torch.from_numpy(rows)), logits, match, self._columns
            ),
            taps=taps,
            coverage=patch_coverage(view.picture, projected, self.config.voxel_size, *patch_grid),
        )

    def _taught_objects(self, reading: _Reading, positions: Array) -> Iterator[Insertion]:
        codes = self._heads.coder.codes(reading.view.features.patches.flatten(0, 1))
        voxels = Voxels(
            taps=reading.taps,
            position=positions.take(reading.rows, 0),
            coverage=reading.coverage,
            structure=np.exp(reading.log_probability.numpy()[:, self._structure]).sum(1),
            floor_known=reading.view.gravity_frame.floor is not None,
        )
        for taught in self._heads.taught:
            for found in find_objects(taught, codes, voxels):
                yield Insertion(found.score, self.config.classes.index(taught.name), reading.rows[found.rows])
