"""Options of the commands that run the pipeline over a bag."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..pipeline.settings import PARAMETER_TYPES, Settings

if TYPE_CHECKING:
    from ..bags.reader import Bag
    from ..bags.sources import Source

_HAVE_OPTIONS = ("points", "weights", "image_model", "device", "engine", "threads")


def add_bag_options(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", action="append", default=[], help="the cloud topic; repeat it for several sensors")
    parser.add_argument("--depth", action="append", default=[], help="a depth image topic; repeat it for several")
    parser.add_argument("--color", action="append", default=[], help="its color image topic, or none")
    parser.add_argument("--camera-info", action="append", default=[], help="its CameraInfo topic")
    parser.add_argument("--depth-unit", default="", help="of its pixels: m, cm, mm or a number of metres")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a parameter of the node")


def source_of(bag: "Bag", options: Namespace) -> "Source":
    from ..bags.sources import choose_source

    return choose_source(bag, options.topic, settings_of(options))


def settings_of(options: Namespace) -> Settings:
    kinds = {name: kind for name, kind in PARAMETER_TYPES.items() if name not in _HAVE_OPTIONS}
    values: dict[str, Any] = {} if options.min_score is None else {"min_score": options.min_score}
    for name in ("depth", "color", "camera_info"):
        values[name] = ",".join(getattr(options, name))
    if options.depth_unit:
        values["depth_unit"] = options.depth_unit
    for item in options.set:
        name, _, text = (part.strip() for part in item.replace(":=", "=").partition("="))
        if name not in kinds:
            raise InputError(f"--set takes one of {', '.join(kinds)}, not {name!r}")
        try:
            values[name] = kinds[name](text)
        except ValueError as error:
            raise InputError(f"--set {name} needs a number, not {text!r}") from error
    return Settings(**values)
