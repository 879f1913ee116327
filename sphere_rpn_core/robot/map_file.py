"""The object map as versioned JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..files import replacing
from .object_map import ObjectMap
from .shape import Shape
from .track import Track, View

FORMAT = 1
_KIND = "sphere_rpn object map"
_MAX_BYTES = 1 << 30


def save_map(path: Path, objects: ObjectMap) -> None:
    """Replaces an earlier map at `path`, and refuses to replace anything else."""
    if path.exists():
        try:
            _read(path)
        except InputError as error:
            raise InputError(f"{error}; it was not overwritten") from error
    content = {"kind": _KIND, "format": FORMAT, "frame": objects.frame, "next_id": objects.next_id}
    with replacing(path) as partial:
        partial.write_text(json.dumps(content | {"objects": [_described(track) for track in objects.confirmed()]}))


def load_map(path: Path) -> ObjectMap:
    content, objects = _read(path), ObjectMap()
    try:
        objects.frame, objects.tracks = str(content["frame"]), [_track(entry) for entry in content["objects"]]
        objects.next_id = max([int(content["next_id"]), *(track.id + 1 for track in objects.tracks)])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is a damaged object map: {error!r}") from error
    return objects


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES >> 30} GB, the limit for an object map")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not JSON: {error}") from error
    if not isinstance(content, dict) or content.get("kind") != _KIND:
        raise InputError(f"{path} is not an object map")
    if content.get("format") != FORMAT:
        raise InputError(f"{path} has the newer format {content.get('format')}; upgrade this package to read it")
    return content


def _described(track: Track) -> dict[str, Any]:
    box = track.shape.box
    views = {
        side: {name: values.round(3).tolist() for name, values in vars(view).items()}
        for side, view in track.views.items()
    }
    surface = np.column_stack([track.shape.candidates, track.shape.support]).round(3).tolist()
    # The label, score and box are for other readers; loading derives them again.
    summary = {"label": track.label, "score": round(track.score, 4), "box": box.as_json()}
    counts = {name: getattr(track, name) for name in ("evidence", "sightings", "overlooked", "viewpoints", "floor")}
    return {"id": track.id, **summary, **counts, "surface": surface, "views": views}


def _track(entry: dict[str, Any]) -> Track:
    views = {
        int(side): View(_finite(view["eye"], (3,)), _finite(view["blocked"], (-1, 2)))
        for side, view in entry["views"].items()
    }
    surface = _finite(entry["surface"], (-1, 4))
    evidence = {str(label): float(_finite(value, ())) for label, value in entry["evidence"].items()}
    sightings, overlooked, floor = (float(_finite(entry[name], ())) for name in ("sightings", "overlooked", "floor"))
    if not (evidence and views and len(surface) and sightings > 0 <= overlooked):
        raise ValueError(f"object {entry['id']} has no class, points or sightings")
    shape = Shape(surface[:, :3].copy(), surface[:, 3])
    return Track(int(entry["id"]), shape, views, evidence, sightings, overlooked, int(entry["viewpoints"]), floor)


def _finite(values: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(values, float).reshape(shape)
    if not (np.abs(array) < 1e8).all():
        raise ValueError("a number is out of range")
    return array
