"""Parses the command line, and turns bad input into one line and exit status 2."""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..errors import InputError
from . import bench, check, detect, evaluate, frames, generate, replay, teach, train, train_picture
from .options import Parser

_EXTRAS = {  # which extra brings each module
    "matplotlib": "report",
    "plotly": "report",
    "rosbags": "bags",
    "mcap": "bags",
    "lz4": "bags",
    "zstandard": "bags",
    "pye57": "formats",
    "trimesh": "formats",
    "embreex": "generate",
    "fast_simplification": "generate",
    "tensorboard": "train",
    "PIL": "train",
    "transformers": "teacher",
}


@contextmanager
def _orderly_stops() -> Iterator[None]:
    """Lets `kill` and a closed terminal act like Ctrl-C, so that unfinished files are removed or completed."""
    stops = [stop for stop in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(stop) == signal.SIG_DFL]
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="sphere-rpn",
        description="Finds the objects in indoor point clouds.",
        epilog="example: sphere-rpn detect room.ply",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (detect, replay, evaluate, frames, teach, train, train_picture, generate, check, bench):
        summary, _, example = str(module.__doc__).partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2].replace("_", "-"),
            help=summary,
            description=summary,
            epilog=example,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        with _orderly_stops():
            return int(options.run(options) or 0)
    except (InputError, OSError) as error:
        print(f"sphere-rpn: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(str(error.name).partition(".")[0])) is None:
            raise
        print(f'sphere-rpn: this needs {error.name}; in the checkout, run: pip install ".[{extra}]"', file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
