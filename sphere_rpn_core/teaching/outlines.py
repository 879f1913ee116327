"""Reads the outlines that users draw, as LabelMe and the tools that write COCO's format save them."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..errors import InputError
from ..util.arrays import Array

_MAX_BYTES = 256 << 20  # of one file
_MAX_PIXELS = 50_000_000  # of a picture that outlines refer to


class Outline(NamedTuple):
    label: str
    draw: Callable[[], Array]  # gives the mask (height, width), at the size of the picture that was labelled
    is_box: bool  # so that it holds other things too


def read_outlines(folder: Path, names: Sequence[str]) -> dict[str, list[Outline]]:
    """By frame, from every JSON file under `folder`. `names` are the frames' file names without a suffix."""
    outlines = defaultdict(list)
    for path in sorted(folder.rglob("[!.]*.[jJ][sS][oO][nN]")):
        content = _read_json(path)
        try:
            for image, outline in _outlines_in(content, path):
                outlines[_frame_named(image, names, path)].append(outline)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path} is not as LabelMe or COCO's format has it: {error} is missing") from error
        except (IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{path} is not as LabelMe or COCO's format has it: {error}") from error
    return dict(outlines)


def _read_json(path: Path) -> Any:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES >> 20} MB, the limit for a file of outlines")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not JSON: {error}") from error


def _outlines_in(content: Any, path: Path) -> Iterator[tuple[str, Outline]]:
    """With the picture of each. Other JSON files hold none."""
    if isinstance(content, dict) and "shapes" in content:
        size = _checked_size(content["imageWidth"], content["imageHeight"], path)
        for shape in content["shapes"]:
            yield content.get("imagePath") or path.name, _labelme_outline(shape, size, path)
    elif isinstance(content, dict) and "annotations" in content:
        images = {image["id"]: image for image in content["images"]}
        labels = {category["id"]: _name(category["name"]) for category in content["categories"]}
        for annotation in content["annotations"]:
            image = images[annotation["image_id"]]
            size = _checked_size(image["width"], image["height"], path)
            yield image["file_name"], _coco_outline(annotation, labels[annotation["category_id"]], size)


def _checked_size(width: Any, height: Any, path: Path) -> tuple[int, int]:
    if not 0 < int(width) * int(height) <= _MAX_PIXELS:
        raise InputError(f"{path} gives a picture of {width} x {height} pixels, and the limit is {_MAX_PIXELS:,}")
    return int(width), int(height)


def _frame_named(image: str, names: Sequence[str], path: Path) -> str:
    stem = PureWindowsPath(image).stem  # which splits at either kind of slash
    # Label Studio puts a hash before the name, and Roboflow one behind it.
    for name in (stem, re.sub(r"^[0-9a-f]{8}-|_(jpe?g|png)\.rf\.\w+$", "", stem)):
        if name in names:
            return name
    raise InputError(f"{path} outlines the picture {image!r}, which is not among the folder's frames")


def _labelme_outline(shape: dict[str, Any], size: tuple[int, int], path: Path) -> Outline:
    label = _name(shape["label"])
    kind = shape.get("shape_type") or "polygon"
    points = _corners(shape["points"])
    if kind in ("polygon", "rotation", "oriented_rectangle") and len(points) >= 3:
        return Outline(label, partial(_polygons, [points], size), is_box=kind != "polygon")
    if kind == "rectangle":
        return Outline(label, partial(_polygons, [_rectangle(points.min(0), points.max(0))], size), is_box=True)
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 48)
        ring = points[0] + np.linalg.norm(points[1] - points[0]) * np.column_stack([np.cos(angles), np.sin(angles)])
        return Outline(label, partial(_polygons, [ring], size), is_box=True)
    if kind == "mask":
        return Outline(label, partial(_pasted, base64.b64decode(shape["mask"]), points.min(0), size), is_box=False)
    raise InputError(f"{path} marks {label!r} with a {kind} of {len(points)} point(s); draw a polygon or a rectangle")


def _coco_outline(annotation: dict[str, Any], label: str, size: tuple[int, int]) -> Outline:
    segmentation = annotation.get("segmentation")
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        runs = _expanded_runs(counts) if isinstance(counts, str) else [int(count) for count in counts]
        if min(runs) < 0 or sum(runs) != size[0] * size[1]:
            raise ValueError("a mask's runs do not add up to its picture")
        return Outline(label, partial(_from_runs, runs, size), is_box=False)
    polygons = [_corners(polygon) for polygon in segmentation or () if len(polygon) >= 6]
    if not polygons:
        corner, extent = _corners(annotation["bbox"])
        polygons = [_rectangle(corner, corner + extent)]
    is_box = len(polygons) == 1 and all(len(np.unique(axis)) == 2 for axis in polygons[0].T)
    return Outline(label, partial(_polygons, polygons, size), is_box)


def _name(label: Any) -> str:
    if label is None or not str(label).strip():
        raise ValueError("an outline has no name")
    return str(label)


def _corners(numbers: Any) -> Array:
    """(N, 2) pixels."""
    corners = np.array(numbers, float).reshape(-1, 2)
    if not np.isfinite(corners).all():
        raise ValueError("an outline has a corner that is not a number")
    return corners


def _rectangle(low: Array, high: Array) -> Array:
    return np.array([low, [high[0], low[1]], high, [low[0], high[1]]])


def _polygons(polygons: Sequence[Array], size: tuple[int, int]) -> Array:
    mask = Image.new("1", size)
    for polygon in polygons:
        ImageDraw.Draw(mask).polygon(polygon.clip(-size[0], 2 * max(size)).ravel().tolist(), fill=1)
    return np.asarray(mask)


def _pasted(png: bytes, corner: Array, size: tuple[int, int]) -> Array:
    mask = Image.new("L", size)
    mask.paste(Image.open(BytesIO(png)).convert("L"), (int(corner[0]), int(corner[1])))
    return np.asarray(mask) > 0


def _from_runs(runs: list[int], size: tuple[int, int]) -> Array:
    """Runs of outside and inside take turns, column by column."""
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size).T


def _expanded_runs(text: str) -> list[int]:
    """COCO's compressed counts: five bits to a character, and from the fourth on less the count two before."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:
            if bits & 0x10:
                value -= 1 << shift
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs
