"""One view from files: a depth image, the color image that is aligned with it, and the camera's intrinsics."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..cloud.cloud import Cloud
from ..cloud.images import decode_color, decode_depth
from ..cloud.lens import Lens, lens_of
from ..errors import InputError
from ..util.arrays import Array
from ..util.yaml_file import read_yaml
from ..vision.picture import Picture
from .registration import view_of

_FORMS = "fx,fy,cx,cy in pixels, a text file with the camera matrix, or a calibration in .yaml or .json"
_ROI_FIELDS = ("x_offset", "y_offset", "width", "height")
_CENTER_TOLERANCE = 0.2  # of an image's side, by which the principal point may lie off its middle


def read_view(
    depth_file: Path, color_file: Path | None, intrinsics: str | None, unit: float | None
) -> tuple[Cloud, Picture | None]:
    """`intrinsics` is four numbers or a file's name. `unit` is that of the depth, in metres."""
    depth = _decoded(depth_file, lambda data: decode_depth(data, unit))
    if intrinsics is None:
        raise InputError(f"a depth image needs --intrinsics: {_FORMS}")
    color = None if color_file is None else _decoded(color_file, decode_color)
    height, width = depth.shape
    return view_of(depth, _lens(intrinsics, width, height), color)


def _decoded(path: Path, decode: Callable[[bytes], Array]) -> Array:
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    try:
        return decode(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {str(error).partition('; name it with')[0]}") from error


def _lens(intrinsics: str, width: int, height: int) -> Lens:
    path = Path(intrinsics)
    try:
        info = _camera_info(_content(path) if path.is_file() else intrinsics)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON in line {error.lineno}: {error.msg}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"--intrinsics takes {_FORMS}; {intrinsics!r} is none of these") from error
    lens = lens_of(info, width, height, rectified=False)
    if not info.width and max(abs(lens.cx / width - 0.5), abs(lens.cy / height - 0.5)) > _CENTER_TOLERANCE:
        raise InputError(
            f"the intrinsics have their center at {lens.cx:g}, {lens.cy:g}, far from that of the {width} x {height} "
            "depth image; if they are for another size, or the image is cropped, state width and height in their file"
        )
    return lens


def _content(path: Path) -> Any:
    if path.suffix.lower() == ".json":
        return json.loads(path.read_bytes())
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yaml(path)
    return path.read_text("utf-8-sig")


def _camera_info(content: Any) -> SimpleNamespace:
    """As a sensor_msgs/CameraInfo."""
    if not isinstance(content, dict):
        content = {"k": content}
    values = {str(key).lower(): value for key, value in content.items()}
    if "fx" in values:
        center = ("ppx", "ppy") if "ppx" in values else ("cx", "cy")  # RealSense has names of its own
        matrix = _matrix([values[name] for name in ("fx", "fy", *center)])
    else:
        matrix = _matrix(values.get("camera_matrix") or values.get("intrinsic_matrix") or values["k"])
    region = values.get("roi") or {}
    return SimpleNamespace(
        width=int(values.get("width", values.get("image_width", 0))),
        height=int(values.get("height", values.get("image_height", 0))),
        k=matrix.ravel(),
        p=_numbers(values.get("p", [0] * 12)).reshape(12),
        d=_numbers(values.get("d", values.get("distortion_coefficients", []))),
        distortion_model=str(values.get("distortion_model") or ""),
        binning_x=int(values.get("binning_x", 0)),
        binning_y=int(values.get("binning_y", 0)),
        roi=SimpleNamespace(**{name: int(dict(region).get(name, 0)) for name in _ROI_FIELDS}),
    )


def _numbers(written: Any) -> Array:
    if isinstance(written, dict):
        written = written["data"]
    if isinstance(written, str):
        written = re.findall(r"[^\s,;\[\]()]+", written)
    return np.array(written, float).ravel()


def _matrix(written: Any) -> Array:
    """(3, 3) from fx, fy, cx and cy, or from a matrix of 3 x 3 or 4 x 4, by rows or by columns."""
    numbers = _numbers(written)
    if len(numbers) == 4:
        fx, fy, cx, cy = numbers
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    matrix = numbers.reshape((4, 4) if len(numbers) == 16 else (3, 3))[:3, :3]
    return matrix.T if matrix[2, 0] else matrix
