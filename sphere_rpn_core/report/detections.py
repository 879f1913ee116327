"""The files that `detect --out` writes for one cloud."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..cloud.cloud import Cloud, with_labels
from ..cloud.formats import write_ply
from ..overlay.draw import draw_overlay
from ..results import Detections
from ..util.files import atomic_write
from ..vision.picture import Picture
from .drawing import Drawing
from .figures import data_url
from .page import Page
from .picture import draw


class OutputPaths(NamedTuple):
    listing: Path
    labeled: Path
    picture: Path
    overlay: Path
    report: Path


def output_paths(stem: Path) -> OutputPaths:
    return OutputPaths(*(Path(f"{stem}{end}") for end in (".json", ".labeled.ply", ".png", ".overlay.png", ".html")))


def write_results(
    stem: Path, title: str, cloud: Cloud, picture: Picture | None, found: Detections, classes: Sequence[str]
) -> None:
    paths = output_paths(stem)
    listing = {"objects": [detected.as_json() for detected in found.objects], "classes": classes}
    with atomic_write(paths.listing) as partial:
        partial.write_text(json.dumps(listing, indent=1))
    write_ply(paths.labeled, with_labels(cloud, found.semantic, found.instance))
    drawing = Drawing.of_detections(title, cloud.xyz, found, classes)
    draw(drawing, paths.picture)

    page = Page(title)
    page.drawing(drawing, "the file's coordinates")
    pixels = draw_overlay(cloud.xyz, cloud.rgb, found, picture)
    if pixels is None:
        paths.overlay.unlink(missing_ok=True)  # under --overwrite, it would be that of an earlier cloud
    else:
        overlay = Image.fromarray(pixels)
        with atomic_write(paths.overlay) as partial:
            overlay.save(partial, compress_level=1)
        page.heading("As the camera saw it")
        page.pictures([("", data_url(overlay, "jpeg"))])
    page.write(paths.report)
