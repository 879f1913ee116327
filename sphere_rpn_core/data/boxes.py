"""The whole boxes of a scan's objects, and the file beside the scan that lists them."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.rigid import planar_pose
from ..util.arrays import Array
from ..util.files import atomic_write


def box_matrix(center: Array, size: Array, yaw: float) -> Array:
    """As in `Sample.boxes`, with z up. `size` is depth, width and height, and the object faces along `yaw`."""
    x, y, z = center
    return np.asarray(planar_pose(x, y, yaw, z) * [*size, 1])


def boxes_path(scan: Path) -> Path:
    return scan.with_suffix(".boxes.json")


def write_boxes(path: Path, boxes: Mapping[int, Array]) -> None:
    listed = [
        {
            "instance": instance,
            "center": box[:3, 3].round(4).tolist(),
            "size": np.linalg.norm(box[:3, :3], axis=0).round(4).tolist(),
            "yaw": round(float(np.arctan2(box[1, 0], box[0, 0])), 4),
        }
        for instance, box in boxes.items()
    ]
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(listed))


def read_boxes(path: Path) -> dict[int, Array]:
    """By instance; none if there is no such file."""
    if not path.exists():
        return {}
    try:
        listed = json.loads(path.read_bytes())
        boxes = {int(box["instance"]): box_matrix(box["center"], box["size"], box["yaw"]) for box in listed}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} needs a list of boxes, each with instance, center, size and yaw") from error
    for instance, box in boxes.items():
        if not (np.isfinite(box).all() and np.linalg.det(box) > 0):
            raise InputError(f"the box of instance {instance} in {path} needs finite numbers and a size above zero")
    return boxes
