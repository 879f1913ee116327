"""Find the objects in cloud files (PLY, PCD, LAS, LAZ, E57, OBJ, GLB, XYZ, PTS), or in a depth image.

examples:
  sphere-rpn detect room.ply
  sphere-rpn detect scans/ --out results      JSON, a labelled cloud, pictures and a report for each
  sphere-rpn detect frame.pcd --json
  sphere-rpn detect depth.png --color color.jpg --intrinsics 525,525,319.5,239.5
"""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..util.files import refuse_to_overwrite, remove_leftovers
from ..util.text import printable
from .options import add_detector_options, add_overwrite_option, load_detector

if TYPE_CHECKING:
    from ..cloud.cloud import Cloud
    from ..detector import Detector
    from ..vision.picture import Picture

_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE", help="or a folder of them")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file, not a table")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the results there")
    parser.add_argument("--up", default="auto", help="auto, optical, or an axis such as z or --up=-y")
    parser.add_argument(
        "--unit",
        type=_unit,
        help=f"of the coordinates or the depth: {', '.join(_UNITS)}, or its length in metres; results are in metres",
    )
    parser.add_argument("--color", type=Path, metavar="IMAGE", help="the colour image that is aligned with the depth")
    parser.add_argument("--intrinsics", metavar="FX,FY,CX,CY|FILE", help="of a depth image, or its calibration file")
    add_detector_options(parser)
    add_overwrite_option(parser)


def _unit(text: str) -> float:
    try:
        meters = _UNITS.get(text.lower()) or float(text)
    except ValueError:
        meters = 0
    if not 0 < meters < float("inf"):
        raise ArgumentTypeError(f"{text!r} is neither one of {', '.join(_UNITS)} nor a length in metres")
    return meters


def run(options: Namespace) -> int:
    from tqdm import tqdm

    files = _files(options.inputs)
    if (options.color or options.intrinsics) and not all(map(_is_depth_image, files)):
        raise InputError(f"--color and --intrinsics go with depth images ({', '.join(_DEPTH_SUFFIXES[:4])})")
    if options.color and len(files) > 1:
        raise InputError("--color goes with one depth image")
    if options.out:
        _check_outputs(files, options)
    detector = cache(lambda: load_detector(options))
    several = len(files) > 1 or options.inputs[0].is_dir()
    status = 0
    for path, name in tqdm(files.items(), "files", disable=None if several else True, leave=False):
        try:
            tqdm.write(_detect(detector, path, name, several, options))
        except InputError as error:
            message = str(error) if str(path) in str(error) else f"{path}: {error}"
            if "its unit looks like" in message:
                message += "; say which with --unit"
            tqdm.write(f"sphere-rpn: {printable(message)}", sys.stderr)
            status = 2
    return status


def _is_depth_image(path: Path) -> bool:
    return path.suffix.lower() in _DEPTH_SUFFIXES


def _files(inputs: list[Path]) -> dict[Path, Path]:
    """Each file, with the name that its outputs start with."""
    from ..cloud.formats import SUFFIXES, cloud_files

    files: dict[Path, Path] = {}
    for given in inputs:
        if not given.exists():
            raise InputError(f"there is no file or folder at {given}")
        if given.is_dir():
            clouds = [path for path in cloud_files(given, SUFFIXES) if not path.name.endswith(".labeled.ply")]
            found = {path: path.relative_to(given) for path in clouds}
        else:
            found = {given: Path(given.name)}
        if not found:
            raise InputError(f"{given} holds no cloud file ({', '.join(SUFFIXES)})")
        files |= found
    return dict(zip(files, _distinct([name.with_suffix("") for name in files.values()]), strict=True))


def _distinct(stems: list[Path]) -> list[Path]:
    """Equal names get numbers. Letter case does not tell names apart, since on some disks it does not."""
    taken = Counter(str(stem).casefold() for stem in stems)
    names = []
    for number, stem in enumerate(stems, 1):
        name = stem
        if taken[str(stem).casefold()] > 1:
            while str(name).casefold() in taken:
                name = Path(f"{name}_{number}")
            taken[str(name).casefold()] = 1
        names.append(name)
    return names


def _check_outputs(files: dict[Path, Path], options: Namespace) -> None:
    from ..report.detections import output_paths  # a missing extra, too, should stop the command before any work

    remove_leftovers(options.out)
    others = [Path(given) for given in (options.color, options.intrinsics) if given]
    inputs = {path.resolve() for path in (*files, *others)}
    outputs = Counter(path for name in files.values() for path in output_paths(options.out / name))
    for path, count in outputs.items():
        if path.resolve() in inputs:
            raise InputError(f"{path} is an input, and a result would replace it; name another --out")
        if count > 1:
            raise InputError(f"two inputs would both write {path}; rename one")
        refuse_to_overwrite(path, options.overwrite)


def _read(path: Path, options: Namespace) -> tuple["Cloud", "Picture | None"]:
    if _is_depth_image(path):
        from ..sensors.image_files import read_view

        return read_view(path, options.color, options.intrinsics, options.unit)

    from ..cloud.formats import read_cloud

    return read_cloud(path, options.unit), None


def _detect(load: Callable[[], "Detector"], path: Path, name: Path, several: bool, options: Namespace) -> str:
    cloud, picture = _read(path, options)  # first, so that a bad file is refused before torch loads

    from ..report.drawing import drawn_objects, object_rows
    from ..report.tables import text_table
    from ..tiles import detect_in_tiles

    detector = load()
    up = options.up.lower()
    if up == "auto" and _is_depth_image(path):
        up = "optical"
    found = detect_in_tiles(detector, cloud.xyz, cloud.rgb, up)
    if options.out:
        from ..report.detections import write_results

        write_results(options.out / name, printable(path.name), cloud, picture, found, detector.classes)
    if options.json:
        answer = {"objects": [detected.as_json() for detected in found.objects]}
        return json.dumps({"file": str(path), **answer} if several else answer)
    table = text_table(object_rows(drawn_objects(found))) if found.objects else "no objects"
    return f"{printable(str(path))}\n{table}\n" if several else table
