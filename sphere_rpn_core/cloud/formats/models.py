"""OBJ and glTF, as phones export them: every part in its place, with the colors of its vertices or its texture."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from trimesh.visual.color import uv_to_color

from ...errors import InputError
from ...geometry.rigid import transform_points
from ...util.arrays import Array
from ..checks import refuse_too_many
from ..cloud import Cloud, point_columns
from .surfaces import Mesh

_GRAY = (128, 128, 128)


class _Part(NamedTuple):
    xyz: Array
    rgb: Array
    faces: Array
    uv: Array | None
    texture: Any  # a PIL image, or None


def read(path: Path) -> Mesh:
    scene = trimesh.load_scene(path, process=False)
    placed = [(scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    refuse_too_many(sum(len(geometry.vertices) for geometry, _ in placed))
    parts = [_part(geometry, matrix) for geometry, matrix in placed if len(geometry.vertices)]
    if not parts:
        raise InputError(f"{path} holds no vertices")
    if not any(np.ptp(part.xyz, axis=0).any() for part in parts):
        raise InputError(f"{path} has all of its vertices in one place; if it is compressed, export it without that")
    first_vertex = np.cumsum([0, *(len(part.xyz) for part in parts)])
    first_face = np.cumsum([0, *(len(part.faces) for part in parts)])

    def paint(faces: Array, weights: Array, colors: Array) -> Array:
        bounds = np.searchsorted(faces, first_face)
        for index, part in enumerate(parts):
            rows = slice(bounds[index], bounds[index + 1])
            if part.uv is not None and rows.start < rows.stop:
                corners = part.uv[part.faces[faces[rows] - first_face[index]]]
                uv = np.einsum("sc,sca->sa", weights[rows], corners)
                colors[rows] = np.asarray(uv_to_color(uv, part.texture))[:, :3]
        return colors

    xyz = np.concatenate([part.xyz for part in parts])
    rgb = np.concatenate([part.rgb for part in parts])
    faces = np.concatenate([part.faces + first for part, first in zip(parts, first_vertex, strict=False)])
    return Mesh(Cloud.of(point_columns(xyz, rgb)), faces, paint)


def _part(geometry: Any, matrix: Array) -> _Part:
    xyz = transform_points(matrix, np.asarray(geometry.vertices))
    faces = np.asarray(getattr(geometry, "faces", ()), np.int64).reshape(-1, 3)
    visual = getattr(geometry, "visual", None)
    material = getattr(visual, "material", None)
    texture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    uv = None if texture is None else getattr(visual, "uv", None)
    colors: Any
    if uv is not None:
        colors = uv_to_color(uv, texture)
    elif material is not None:
        colors = trimesh.visual.color.to_rgba(visual.vertex_attributes.get("color", material.main_color))  # type: ignore[union-attr]
    else:
        colors = getattr(visual, "vertex_colors", ())
    rgb = np.asarray(colors if len(colors) else _GRAY, np.uint8)[..., :3]
    return _Part(xyz, np.broadcast_to(rgb, xyz.shape), faces, uv, texture)
