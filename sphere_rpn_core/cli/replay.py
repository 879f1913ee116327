"""Run the node's pipeline over every frame of a bag, and write its outputs as a bag with a report.

examples:
  sphere-rpn replay my_recording --out result
  sphere-rpn replay drive.mcap --topic /camera/points --set max_range=4 --out result
"""

import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.files import refuse_to_overwrite
from ..util.runtime import allowed_cores
from .bag_options import add_bag_options, settings_of, source_of
from .options import add_detector_options, add_overwrite_option, load_detector


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a ROS 2 bag's folder, or a .mcap, .db3 or .bag file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_bag_options(parser)
    add_detector_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..bags.reader import Bag

    settings = settings_of(options)
    bag = Bag(options.bag)
    source = source_of(bag, options)
    recording = bag.path.resolve()
    if options.out.resolve() in (recording, recording.parent) and (options.out / "metadata.yaml").exists():
        raise InputError(f"{options.out} holds the recording itself; name another --out")
    refuse_to_overwrite(options.out, options.overwrite)

    from ..bags.replay import REPORT, replay
    from ..pipeline.pipeline import Pipeline

    options.threads = options.threads or max(1, allowed_cores() - 1)  # one core reads and writes
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it, too, leaves a whole result
    summary = replay(bag, source, Pipeline(load_detector(options), settings), options.out)
    for note in (*summary.notes, summary.timing()):
        print(note, file=sys.stderr)
    print(summary.drawing.title, summary.drawing.table(), "", options.out / REPORT, sep="\n")
