"""Run the node's pipeline over every frame of a bag, and write its outputs as a bag with a report.

examples:
  sphere-rpn replay my_recording --out result
  sphere-rpn replay drive.mcap --topic /camera/points --set max_range=4 --out result
  sphere-rpn replay camera.bag robot.bag --write default,labeled_points --out result
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.files import refuse_to_overwrite
from ..util.runtime import allowed_cores
from ..util.text import printable
from .bag_options import add_bag_options, settings_of, source_of
from .options import add_detector_options, add_overwrite_option, load_detector


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "bags",
        nargs="+",
        type=Path,
        metavar="BAG",
        help="a ROS 2 bag's folder, or a .mcap, .db3 or .bag file; several are parts of one recording",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--write",
        default="default",
        metavar="TOPICS",
        help="the output topics, between commas; default is all but the clouds, and all has those too",
    )
    add_bag_options(parser)
    add_detector_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..bags.reader import Bag

    settings = settings_of(options)
    bag = Bag(*options.bags)
    source = source_of(bag, options)
    out = options.out.resolve()
    recordings = {path.resolve() for path in bag.paths}
    has_bag = (out / "metadata.yaml").exists()
    if {out, out / "bag.mcap"} & recordings or (has_bag and out in {path.parent for path in recordings}):
        raise InputError(f"{options.out} holds the recording itself; name another --out")
    refuse_to_overwrite(options.out, options.overwrite)

    from ..bags.replay import REPORT, chosen_topics, replay
    from ..pipeline.pipeline import Pipeline

    options.threads = options.threads or max(1, allowed_cores() - 1)  # one core reads and writes
    topics = chosen_topics(options.write, source)
    summary = replay(bag, source, Pipeline(load_detector(options), settings), options.out, topics)
    for note in (*summary.notes, summary.timing()):
        print(note, file=sys.stderr)
    print(summary.drawing.title, summary.drawing.table(), "", printable(str(options.out / REPORT)), sep="\n")
