"""Time every engine that is installed, on the same clouds in the same run.

examples:
  sphere-rpn bench
  sphere-rpn bench --recipes default --clouds frame --engines numba torch
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from ..util.choices import ENGINES, RECIPE_NAMES
from ..util.runtime import tune_process
from .options import add_device_options, number

if TYPE_CHECKING:
    from ..evaluation.bench import Timing

_CLOUDS = ("frame", "room", "floor", "training")
_PEERS = ("torch", "spconv")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--recipes", nargs="+", choices=RECIPE_NAMES, default=RECIPE_NAMES)
    parser.add_argument("--clouds", nargs="+", choices=_CLOUDS, default=_CLOUDS, help="training is one step on frames")
    parser.add_argument("--engines", nargs="+", choices=ENGINES)
    add_device_options(parser)
    parser.add_argument("--seconds", type=number(float, 0), default=5, help="for each case, or three rounds")
    parser.add_argument("--seed", type=number(int, 0), default=0, help="of the generated room")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    from itertools import product

    from tqdm import tqdm

    from ..evaluation import bench
    from ..report.tables import text_table
    from ..sparse.choose import choose_device, engines_for
    from ..training.recipes import RECIPES

    tune_process(options.threads)
    engines = options.engines or engines_for(choose_device(options.device))
    clouds = bench.clouds(options.seed)
    timings = []
    how = (engines, options.device, options.seconds)
    for recipe, name in tqdm(list(product(options.recipes, options.clouds)), "timing", disable=None, leave=False):
        if name == "training":
            timings += bench.time_training(recipe, [clouds["frame"].thinned(0.02)] * RECIPES[recipe].batch, *how)
        else:
            timings += bench.time_detection(recipe, name, clouds[name], *how)
    if options.json:
        print(json.dumps([asdict(timing) for timing in timings]))
        return
    heading = ["recipe", "cloud", "voxels", "engine", "median ms", "p99 ms", "peak MB", *bench.STAGES]
    heading += [f"vs {peer}" for peer in _PEERS]
    print(text_table([heading, *(_row(timing, timings, bench.STAGES) for timing in timings)]))


def _row(timing: "Timing", timings: list["Timing"], stages: tuple[str, ...]) -> list[str]:
    peers = {t.engine: t.median_ms for t in timings if (t.recipe, t.cloud) == (timing.recipe, timing.cloud)}
    return [
        *(timing.recipe, timing.cloud, str(timing.voxels), timing.engine),
        *(f"{timing.median_ms:.1f}", f"{timing.p99_ms:.1f}", f"{timing.peak_mb:.0f}"),
        *(f"{timing.stages_ms[stage]:.1f}" if timing.stages_ms else "" for stage in stages),
        *(f"{peers[peer] / timing.median_ms:.1f}x" if peer in peers else "" for peer in _PEERS),
    ]
