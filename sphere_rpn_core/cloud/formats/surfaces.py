"""Points on a mesh's faces. A decimated mesh has its surface there, and too few vertices to show an object."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...util.arrays import Array
from ..cloud import COLOR_NAMES, Cloud

_LONG_EDGE = 0.03  # metres; the vertices of a finer face fill the voxels by themselves
_DENSITY = 10_000  # points a square metre, which leaves hardly a voxel empty
_MAX_SAMPLES = 10_000_000


class Mesh(NamedTuple):
    vertices: Cloud
    faces: Array  # (F, 3) rows of `vertices`
    # For a mesh with textures: from faces (S,), the weights of their corners (S, 3) and the blended colors of their
    # vertices (S, 3), the colors there (S, 3).
    paint: Callable[[Array, Array, Array], Array] | None = None


def triangles(polygons: Array) -> Array:
    """(T, 3) from (P, corners), as fans."""
    fans = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, np.array(fans, int).reshape(-1, 3)].reshape(-1, 3).astype(np.int64)


def with_sampled_faces(mesh: Mesh) -> Cloud:
    """The vertices, and after them the samples. A sample has the other fields of its nearest corner."""
    vertices = mesh.vertices
    if len(mesh.faces) and not 0 <= mesh.faces.min() <= mesh.faces.max() < len(vertices):
        raise InputError("the mesh is damaged: a face names a vertex that does not exist")
    faces, weights = _samples(vertices.xyz, mesh.faces)
    if len(faces) == 0:
        return vertices
    corners = mesh.faces[faces]
    rows = np.concatenate([np.arange(len(vertices)), corners[np.arange(len(faces)), weights.argmax(1)]])
    columns = {name: column[rows] for name, column in vertices.with_split_color().items()}

    def blend(names: list[str]) -> Array:
        values = np.column_stack([columns[name][: len(vertices)] for name in names])
        return np.asarray(sum(weights[:, [corner]] * values[corners[:, corner]] for corner in range(3)))

    axes = [vertices.name_of(axis) or axis for axis in "xyz"]
    for name, blended in zip(axes, blend(axes).T, strict=True):
        columns[name] = np.concatenate([columns[name][: len(vertices)], blended], dtype=vertices.xyz.dtype)
    if vertices.rgb is not None or mesh.paint:
        colors = blend(list(COLOR_NAMES)).round()
        if mesh.paint:
            colors = mesh.paint(faces, weights, colors)
        for name, blended in zip(COLOR_NAMES, colors.T, strict=True):
            columns[name][len(vertices) :] = blended
    return Cloud(Cloud.of(columns).records, vertices.unit, samples=len(faces))


def _samples(xyz: Array, faces: Array) -> tuple[Array, Array]:
    """Each sample's face (S,), and the weights of its corners (S, 3). The same mesh always gives the same."""
    corners = xyz[faces]
    edges = corners - np.roll(corners, 1, axis=1)
    coarse = np.flatnonzero(np.einsum("fea,fea->fe", edges, edges).max(1, initial=0) > _LONG_EDGE**2)
    areas = np.linalg.norm(np.cross(edges[coarse, 0], edges[coarse, 1]), axis=1).astype(np.float64) / 2
    areas[~np.isfinite(areas)] = 0
    density = min(_DENSITY, _MAX_SAMPLES / max(areas.sum(), 1))
    rng = np.random.default_rng(0)
    sampled = np.repeat(coarse, (areas * density + rng.random(len(areas))).astype(int))
    weights = rng.standard_exponential((len(sampled), 3))  # once they sum to 1, these are even over a triangle
    return sampled, weights / weights.sum(1, keepdims=True)
