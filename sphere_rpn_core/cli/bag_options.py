"""Options of the commands that run the pipeline over a bag."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..pipeline.settings import PARAMETER_TYPES, Settings

if TYPE_CHECKING:
    from ..bags.reader import Bag
    from ..bags.sources import Source

_HAVE_OPTIONS = ("points", "weights", "device", "engine", "threads")


def add_bag_options(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", action="append", default=[], help="the cloud topic; repeat it for several sensors")
    parser.add_argument("--depth", help="a depth image topic, in place of clouds")
    parser.add_argument("--color", help="the colour image topic that is aligned with it")
    parser.add_argument("--camera-info", help="its CameraInfo topic")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a parameter of the node")


def source_of(bag: "Bag", options: Namespace) -> "Source":
    from ..bags.sources import choose_source

    return choose_source(bag, options.topic, options.depth, options.color, options.camera_info)


def settings_of(options: Namespace) -> Settings:
    kinds = {name: kind for name, kind in PARAMETER_TYPES.items() if name not in _HAVE_OPTIONS}
    values: dict[str, Any] = {} if options.min_score is None else {"min_score": options.min_score}
    for item in options.set:
        name, _, text = (part.strip() for part in item.replace(":=", "=").partition("="))
        if name not in kinds:
            raise InputError(f"--set takes one of {', '.join(kinds)}, not {name!r}")
        try:
            values[name] = kinds[name](text)
        except ValueError as error:
            raise InputError(f"--set {name} needs a number, not {text!r}") from error
    return Settings(**values)
