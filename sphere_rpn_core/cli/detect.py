"""Find the objects in cloud files: PLY, PCD, LAS or LAZ.

examples:
  sphere-rpn detect room.ply
  sphere-rpn detect scans/ --out results      JSON, a labelled cloud, a picture and a report for each
  sphere-rpn detect frame.pcd --json
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..util.files import atomic_write, refuse_to_overwrite
from .options import add_detector_options, add_overwrite_option, load_detector

if TYPE_CHECKING:
    from ..detector import Detector

_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
_OUTPUTS = (".json", ".labeled.ply", ".png", ".html")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE", help="or a folder of them")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file, not a table")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the results there")
    parser.add_argument("--up", default="auto", help="auto, optical, or an axis such as z or --up=-y")
    parser.add_argument("--unit", choices=_UNITS, default="m", help="of the coordinates; results are in metres")
    add_detector_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from tqdm import tqdm

    files = _files(options.inputs)
    if options.out:
        for module in ("picture", "page"):  # a missing extra should stop the command before any work
            import_module(f"..report.{module}", __package__)
        for name in files.values():
            for suffix in _OUTPUTS:
                refuse_to_overwrite(options.out / f"{name}{suffix}", options.overwrite)
    detector, status, several = cache(lambda: load_detector(options)), 0, len(files) > 1 or options.inputs[0].is_dir()
    for path, name in tqdm(files.items(), "files", disable=None if several else True, leave=False):
        try:
            tqdm.write(_detect(detector, path, name, several, options))
        except InputError as error:
            hint = "; say which with --unit" if "its unit looks like" in str(error) else ""
            tqdm.write(f"sphere-rpn: {'' if str(path) in str(error) else f'{path}: '}{error}{hint}", sys.stderr)
            status = 2
    return status


def _files(inputs: list[Path]) -> dict[Path, Path]:
    """Each file, with the name that its outputs start with."""
    from ..cloud.formats import SUFFIXES, cloud_files

    files: dict[Path, Path] = {}
    for given in inputs:
        if not given.exists():
            raise InputError(f"there is no file or folder at {given}")
        if given.is_dir():
            found = {p: p.relative_to(given) for p in cloud_files(given) if not p.name.endswith(_OUTPUTS[1])}
        else:
            found = {given: Path(given.name)}
        if not found:
            raise InputError(f"{given} holds no cloud file ({', '.join(SUFFIXES)})")
        files |= found
    stems = [name.with_suffix("") for name in files.values()]
    return {
        path: stem if stems.count(stem) == 1 else Path(f"{stem}_{i + 1}")
        for i, (path, stem) in enumerate(zip(files, stems, strict=True))
    }


def _detect(load: Callable[[], "Detector"], path: Path, name: Path, several: bool, options: Namespace) -> str:
    from ..cloud.cloud import with_labels
    from ..cloud.formats import read_cloud, write_ply

    cloud = read_cloud(path)  # first, so that a bad file is refused before torch loads

    from ..report.drawing import Drawing, DrawnObject, object_rows
    from ..report.tables import text_table
    from ..tiles import detect_in_tiles

    detector = load()
    xyz = cloud.xyz if options.unit == "m" else cloud.xyz * _UNITS[options.unit]
    found = detect_in_tiles(detector, xyz, cloud.rgb, options.up.lower())
    answer: dict[str, Any] = {"objects": [detected.as_json() for detected in found.objects]}
    if options.out:
        from ..report.page import Page
        from ..report.picture import draw

        listing, labeled, picture, report = (options.out / f"{name}{suffix}" for suffix in _OUTPUTS)
        with atomic_write(listing) as partial:
            partial.write_text(json.dumps(answer | {"classes": detector.classes}, indent=1))
        write_ply(labeled, with_labels(cloud, found.semantic, found.instance))
        drawing, page = Drawing.of_detections(path.name, xyz, found, detector.classes), Page(path.name)
        draw(drawing, picture)
        page.drawing(drawing)
        page.write(report)
    if options.json:
        return json.dumps({"file": str(path)} | answer if several else answer)
    drawn = [DrawnObject(o.label, o.score, o.center, o.box) for o in found.objects]
    table = text_table(object_rows(drawn)) if drawn else "no objects"
    return f"{text_table([[str(path)]])}\n{table}\n" if several else table
