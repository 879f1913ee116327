"""Take a few varied frames out of a bag, ready to label for `teach`.

examples:
  sphere-rpn frames my_recording --out dock_frames
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.files import refuse_to_overwrite
from ..util.text import printable
from .bag_options import add_bag_options, settings_of, source_of
from .options import number

_CANDIDATES = 300  # frames that are looked at, at most


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="several are parts of one recording")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--count", type=number(int, 1, 200), default=10, help="of frames (default: 10)")
    add_bag_options(parser)
    parser.set_defaults(min_score=None)


def run(options: Namespace) -> None:
    from ..bags.player import posed_frames
    from ..bags.reader import Bag
    from ..teaching.frame_choice import varied_frames
    from ..teaching.frame_folder import write_frames

    try:
        refuse_to_overwrite(options.out)
    except InputError as error:  # no --overwrite: outlines that are there would no longer fit their pictures
        raise InputError(f"{options.out} exists already; name a new folder") from error
    bag = Bag(*options.bags)
    source = source_of(bag, options)
    chosen = varied_frames(posed_frames(bag, source, settings_of(options), at_most=_CANDIDATES), options.count)
    for note in bag.notes:
        print(note, file=sys.stderr)
    if not chosen:
        raise InputError(f"{bag.path} has no frame of a camera with colour, and teaching needs the picture")
    frames = {f"frame_{n:02d}": (each.picture, each.xyz, each.gravity_frame) for n, each in enumerate(chosen, 1)}
    write_frames(options.out, frames)
    print(f"{len(frames)} frame(s) to outline in {printable(str(options.out / 'color'))}")
