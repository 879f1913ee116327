"""The object map as versioned JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from ..util.files import atomic_write
from .association import Tracks
from .snapshot import View
from .surface import Surface
from .track import Track

FORMAT = 1
_KIND = "sphere_rpn object map"
_MAX_BYTES = 1 << 30


def save_map(path: Path, frame: str, objects: Tracks) -> None:
    """Replaces an earlier map at `path`, and refuses to replace anything else."""
    if path.exists():
        try:
            _read(path)
        except InputError as error:
            raise InputError(f"{error}; it was not overwritten") from error
    content = {"kind": _KIND, "format": FORMAT, "frame": frame, "next_id": objects.next_id}
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(content | {"objects": [_described(track) for track in objects.confirmed()]}))


def load_map(path: Path) -> tuple[str, Tracks]:
    """The map's frame, and its objects."""
    content = _read(path)
    objects = Tracks()
    try:
        frame = str(content["frame"])
        objects.tracks = [_track(entry) for entry in content["objects"]]
        objects.next_id = max([int(content["next_id"]), *(track.id + 1 for track in objects.tracks)])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is a damaged object map: {error!r}") from error
    return frame, objects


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
    box = track.surface.box
    views = {
        side: {"eye": view.sensor_origin.round(3).tolist(), "blocked": view.blocked.round(3).tolist()}
        for side, view in track.views.items()
    }
    surface = np.column_stack([track.surface.candidates, track.surface.support]).round(3).tolist()
    # The label, score and box are for other readers; loading derives them again.
    summary = {"label": track.label, "score": round(track.score, 4), "box": box.as_json()}
    counts = {
        "evidence": track.evidence,
        "sightings": track.sightings,
        "overlooked": track.misses,
        "viewpoints": track.viewpoints,
        "floor": track.floor,
    }
    return {"id": track.id, **summary, **counts, "surface": surface, "views": views}


def _track(entry: dict[str, Any]) -> Track:
    views = {
        int(side): View(_finite(view["eye"], (3,)), _finite(view["blocked"], (-1, 2)))
        for side, view in entry["views"].items()
    }
    surface = _finite(entry["surface"], (-1, 4))
    evidence = {str(label): float(_finite(value, ())) for label, value in entry["evidence"].items()}
    sightings, misses, floor = (float(_finite(entry[name], ())) for name in ("sightings", "overlooked", "floor"))
    if not (evidence and views and len(surface) and sightings > 0 <= misses):
        raise ValueError(f"object {entry['id']} has no class, points or sightings")
    shape = Surface(surface[:, :3].copy(), surface[:, 3])
    return Track(int(entry["id"]), shape, views, evidence, sightings, misses, int(entry["viewpoints"]), floor)


def _finite(values: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(values, float).reshape(shape)
    if not (np.abs(array) < 1e8).all():
        raise ValueError("a number is out of range")
    return array
