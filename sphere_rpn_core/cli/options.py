"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ..util.choices import ENGINES
from ..util.runtime import tune_process

if TYPE_CHECKING:
    from ..detector import Detector


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see --help\n")


def number(kind: type, low: float, high: float = float("inf")) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"{text} is not from {low} to {high}")
        return kind(text)

    parse.__name__ = kind.__name__
    return parse


def add_device_options(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=number(int, 0, 1024), default=0, help="CPU threads (default: all cores)")


def add_engine_options(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", default="auto", choices=("auto", *ENGINES))
    add_device_options(parser)


def add_image_model_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--image-model",
        default="auto",
        metavar="auto|none|DIR",
        help="none for points alone, or a folder that holds it",
    )


def add_detector_options(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, help="a weights file (default: the shipped one)")
    add_image_model_option(parser)
    parser.add_argument("--min-score", type=number(float, 0, 1), help="leave out objects that score lower")
    add_engine_options(parser)


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output that exists already")


def load_detector(options: Namespace) -> "Detector":
    from ..detector import Detector

    tune_process(options.threads)
    detector = Detector.load(options.weights, options.device, options.engine, options.image_model)
    if options.min_score is not None:
        detector.min_score = options.min_score
    return detector
