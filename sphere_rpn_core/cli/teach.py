"""Teach new classes from a few frames in which they are outlined.

examples:
  sphere-rpn teach dock_frames --out mine.safetensors
  sphere-rpn teach cart_frames --out mine.safetensors --trait cart.moves=true     adds to what that file knows
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..util.files import atomic_write
from ..util.text import printable
from .options import add_detector_options, add_overwrite_option, load_detector

if TYPE_CHECKING:
    from ..classes import Traits
    from ..teaching.held_out import Score


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="frames with LabelMe or COCO files, or a dataset")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="weights; added to if they exist")
    parser.add_argument(
        "--trait", action="append", default=[], metavar="CLASS.TRAIT=VALUE", help="such as cart.moves=true"
    )
    add_detector_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..model.weights import save_weights
    from ..teaching.held_out import contact_sheet
    from ..teaching.marked_frames import read_marks
    from ..teaching.teach import refuse_if_unteachable, teach
    from ..vision.storage import attachment_of

    out: Path = options.out
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out names a file, such as mine.safetensors")
    if out.exists() and not options.overwrite:
        if options.weights and not out.samefile(options.weights):
            raise InputError(f"{out} exists already; leave out --weights to add to it, or pass --overwrite")
        options.weights = out
    detector = load_detector(options)
    refuse_if_unteachable(detector)
    marks = read_marks(options.folder, detector)
    stated = {name: detector.traits.get(name, traits) for name, traits in marks.traits.items()}
    outcome = teach(detector, marks._replace(traits=_with_traits(stated, options.trait)))

    detector.network.attachment = attachment_of(outcome.heads)
    save_weights(out, detector.network)
    for note in marks.notes:
        print(note, file=sys.stderr)
    print(_table(outcome.scores), "", printable(str(out)), sep="\n")
    if outcome.pictures:
        sheet = out.with_name(f"{out.name}.png")
        with atomic_write(sheet) as partial:
            contact_sheet(outcome.pictures).save(partial)
        print(printable(str(sheet)))


def _with_traits(traits: dict[str, "Traits"], typed: list[str]) -> dict[str, "Traits"]:
    import yaml

    from ..classes import known_class
    from ..data.description import with_stated_traits

    for item in typed:
        key, has_value, text = item.partition("=")
        label, _, trait = key.rpartition(".")
        try:
            value = yaml.safe_load(text) if has_value else True
        except yaml.YAMLError:
            value = text
        for name in [known_class(label, list(traits))] if label else traits:
            traits[name] = with_stated_traits(traits[name], {trait.strip(): value}, "--trait")
    return traits


def _table(scores: dict[str, "Score"]) -> str:
    from ..report.tables import text_table

    rows = [
        [name, str(s.frames), f"{s.found} of {s.objects}", f"{s.right} of {s.reports}", s.advice()]
        for name, s in scores.items()
    ]
    table = text_table([["class", "frames", "objects found", "reports right", "verdict"], *rows])
    return f"Each frame was tried by a teaching that left it out.\n{table}"
