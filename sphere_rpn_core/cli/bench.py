"""Time every engine that is installed, on the same clouds in the same run.

examples:
  sphere-rpn bench
  sphere-rpn bench --recipes default paper --clouds frame room floor training --engines numba spconv
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import TYPE_CHECKING

from ..util.choices import ENGINES, RECIPE_NAMES
from ..util.runtime import tune_process
from .options import add_device_options, number

if TYPE_CHECKING:
    from ..evaluation.bench import Timing

_CLOUDS = ("frame", "room", "floor", "training")
_PEERS = ("torch", "spconv")
_LINE = "{:<7}  {:<8}  {:<6}  {:>7}  {:>9}  {:>7}  {:>7}  {:>7}  {:>7}  {:>7}  {:>7}  {:>8}  {:>9}"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--recipes", nargs="+", choices=RECIPE_NAMES, default=["default"], help="(default: default)")
    parser.add_argument(
        "--clouds",
        nargs="+",
        choices=_CLOUDS,
        default=["frame", "room"],
        help="floor is ten rooms, and training is one step on frames (default: frame room)",
    )
    parser.add_argument("--engines", nargs="+", choices=ENGINES)
    add_device_options(parser)
    parser.add_argument("--seconds", type=number(float, 0), default=5, help="for each case, or three rounds")
    parser.add_argument("--seed", type=number(int, 0), default=0, help="of the generated room")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    from ..evaluation.bench import STAGES
    from ..sparse.choose import choose_device, choose_engine, engines_for

    tune_process(options.threads)
    engines = list(dict.fromkeys(options.engines or engines_for(choose_device(options.device))))
    for name in engines:
        choose_engine(name, options.device)  # one that cannot run is refused before any work
    if options.json:
        print(json.dumps([asdict(timing) for case in _cases(options, engines) for timing in case]))
        return
    heading = ["recipe", "cloud", "engine", "voxels", "median ms", "p99 ms", "peak MB", *STAGES]
    print(_LINE.format(*heading, *(f"vs {peer}" for peer in _PEERS)), flush=True)
    for case in _cases(options, engines):
        for timing in case:
            print(_LINE.format(*_row(timing, case, STAGES)).rstrip(), flush=True)


def _cases(options: Namespace, engines: list[str]) -> Iterator[list["Timing"]]:
    from ..evaluation import bench

    clouds = bench.Clouds(options.seed)
    for recipe, name in product(options.recipes, options.clouds):
        case = bench.Case(recipe, name, engines, options.device, options.seconds)
        if name == "training":
            yield bench.time_training(case, clouds.frame)
        else:
            yield bench.time_detection(case, getattr(clouds, name))


def _row(timing: "Timing", case: list["Timing"], stages: tuple[str, ...]) -> list[str]:
    medians = {each.engine: each.median_ms for each in case}
    return [
        *(timing.recipe, timing.cloud, timing.engine, str(timing.voxels)),
        *(f"{timing.median_ms:.1f}", f"{timing.p99_ms:.1f}", f"{timing.peak_mb:.0f}"),
        *(f"{timing.stages_ms[stage]:.1f}" if timing.stages_ms else "" for stage in stages),
        *(f"{medians[peer] / timing.median_ms:.1f}x" if peer in medians else "" for peer in _PEERS),
    ]
