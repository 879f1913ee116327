"""A folder of frames to label: `color/NAME.jpg`, `depth/NAME.png`, and each one's camera in `cameras.yaml`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from PIL import Image

from ..cloud.checks import valid_points
from ..cloud.depth_image import project_depth
from ..cloud.gravity import GravityFrame, Up
from ..data.folder import DESCRIPTION, images_by_stem, read_pixels
from ..errors import InputError
from ..geometry.rigid import transform_points
from ..util.arrays import Array
from ..util.files import atomic_write
from ..util.yaml_file import read_yaml
from ..vision.picture import Picture, Pinhole

CAMERAS = "cameras.yaml"
FORMAT = 1
_MILLIMETERS = 1000
_JPEG_QUALITY = 95


class StoredFrame(NamedTuple):
    xyz: Array  # (height, width, 3) in optical axes
    rgb: Array  # (height, width, 3)
    up: Up
    floor: float | None


def write_frames(folder: Path, frames: dict[str, tuple[Picture, Array, GravityFrame]]) -> None:
    """Each frame is an upright picture, with the cloud (N, 3) that it shows and that cloud's gravity-aligned frame."""
    cameras = {}
    for name, (picture, xyz, gravity_frame) in frames.items():
        with atomic_write(folder / "color" / f"{name}.jpg") as partial:
            Image.fromarray(picture.pixels).save(partial, quality=_JPEG_QUALITY)
        with atomic_write(folder / "depth" / f"{name}.png") as partial:
            Image.fromarray(_depth_image(picture, xyz)).save(partial)
        up = picture.to_camera[:3, :3] @ gravity_frame.up
        floor = float(up @ transform_points(picture.to_camera, gravity_frame.origin))
        intrinsics = {key: round(float(value), 3) for key, value in picture.camera._asdict().items()}
        cameras[name] = intrinsics | {"up": up.round(5).tolist()}
        if gravity_frame.floor is not None:
            cameras[name]["floor"] = round(floor, 4)
    with atomic_write(folder / CAMERAS) as partial:
        partial.write_text(yaml.safe_dump({"format": FORMAT, "frames": cameras}, default_flow_style=None))


def _depth_image(picture: Picture, xyz: Array) -> Array:
    """(height, width) uint16 millimetres. A pixel that no point falls in is 0."""
    height, width, _ = picture.pixels.shape
    points = xyz[valid_points(xyz)]
    place = np.round(picture.project(points))
    inside = ((place >= 0) & (place < [width, height])).all(1)
    column, row = place[inside].astype(int).T
    nearest = np.full((height, width), np.inf)
    np.minimum.at(nearest, (row, column), transform_points(picture.to_camera, points[inside])[:, 2])
    known = nearest < np.iinfo(np.uint16).max / _MILLIMETERS
    return np.where(known, np.round(nearest * _MILLIMETERS), 0).astype(np.uint16)


class FrameFolder:
    """In place of `cameras.yaml`, a `dataset.yaml` may give one `camera` and `depth_scale` for all frames."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._depths = images_by_stem(root / "depth")
        self._colors = images_by_stem(root / "color")
        self.names = [name for name in self._colors if name in self._depths]
        described = next((root / name for name in (CAMERAS, DESCRIPTION) if (root / name).is_file()), None)
        if described is None or not self.names:
            raise InputError(
                f"{root} needs color/, depth/ and {CAMERAS}, as `sphere-rpn frames` writes them, or must be a dataset"
            )
        self._path = described
        self._described: Any = read_yaml(described)

    def frame(self, name: str) -> StoredFrame:
        try:
            is_own = self._path.name == CAMERAS
            if is_own and self._described["format"] > FORMAT:
                raise InputError(f"{self._path} has a newer format; upgrade this package to read it")
            entry = self._described["frames"][name] if is_own else self._described["camera"]
            camera = Pinhole(*(float(entry[key]) for key in Pinhole._fields))
            depth_scale = np.float32(self._described.get("depth_scale", _MILLIMETERS))
            up = [float(value) for value in entry["up"]] if "up" in entry else "optical"
            floor = float(entry["floor"]) if "floor" in entry else None
        except (KeyError, TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{self._path} needs numbers in fx, fy, cx and cy for the frame {name}") from error
        depth = read_pixels("depth", self._depths[name])
        rgb = read_pixels("color", self._colors[name])
        if depth.shape != rgb.shape[:2]:
            raise InputError(f"{self._colors[name]} and {self._depths[name]} differ in size; they must be aligned")
        return StoredFrame(project_depth(depth / depth_scale, *camera).reshape(rgb.shape), rgb, up, floor)
