"""Train weights, or go on from the checkpoint in --out.

examples:
  sphere-rpn train my_scans --out runs/mine --minutes 20     fine-tune the shipped weights
  sphere-rpn train rooms real --mix 5 3 --out runs/new --from-scratch
  sphere-rpn train scannet --recipe paper --out runs/paper
  torchrun --nproc-per-node 2 --no-python sphere-rpn train rooms --out runs/two
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..util.choices import RECIPE_NAMES
from ..util.runtime import allowed_cores, tune_process
from .options import add_engine_options, number

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..detector import Detector
    from ..sparse.engine import TorchEngine
    from ..training.recipes import Recipe
    from ..training.start import Start

_MAX_WORKERS = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "datasets", nargs="+", type=Path, metavar="DATASET", help="a folder with a dataset.yaml, or ScanNet"
    )
    parser.add_argument("--out", type=Path, required=True, help="the run's folder")
    parser.add_argument("--recipe", choices=RECIPE_NAMES, default="default")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--weights", type=Path, help="start from these (default: the shipped ones, for the default recipe)"
    )
    start.add_argument("--from-scratch", action="store_true")
    parser.add_argument(
        "--forget", action="store_true", help="learn the datasets alone, and keep nothing else that the weights knew"
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--epochs", type=number(int, 1), help="default: 30, or 200 for the paper recipe")
    length.add_argument("--steps", type=number(int, 1))
    length.add_argument("--minutes", type=number(float, 0.01))
    parser.add_argument(
        "--mix", nargs="+", type=number(float, 0.001), metavar="SHARE", help="of each dataset (default: equal)"
    )
    parser.add_argument("--teacher", metavar="MODEL", help="also learn what facebook/dinov2-small, say, sees in images")
    parser.add_argument("--batch", type=number(int, 1, 256), help="scans for each process")
    parser.add_argument("--learning-rate", type=number(float, 0, 1))
    parser.add_argument("--workers", type=number(int, 0, 256), help="loader processes (default: none on a CPU)")
    parser.add_argument("--seed", type=number(int, 0), default=0)
    add_engine_options(parser)


def run(options: Namespace) -> None:
    import torch

    from ..model.weights import SHIPPED
    from ..sparse.choose import choose_engine
    from ..training.trainer import WEIGHTS, Run, train
    from ..util.distributed import process_group

    datasets = _datasets(options)
    weights = options.weights or (None if options.from_scratch or options.recipe == "paper" else SHIPPED)
    tune_process(options.threads)
    with process_group() as group:
        engine = choose_engine(options.engine, options.device)
        torch.manual_seed(options.seed)  # so that all processes start alike
        start = _start(options, weights, datasets)
        spare_cores = min(_MAX_WORKERS, max(1, allowed_cores() // group.size - 1))
        usual_workers = 0 if engine.device.type == "cpu" else spare_cores
        plan = Run(
            out=options.out,
            recipe=_recipe(options, fine_tuning=weights is not None),
            mix=options.mix or [1] * len(datasets),
            steps=options.steps,
            minutes=options.minutes,
            seed=options.seed,
            workers=usual_workers if options.workers is None else options.workers,
            teacher=options.teacher,
        )
        before = _detector(weights, engine) if weights else None
        train(start, engine, datasets, plan, group)
    if group.rank == 0:
        _print_scores(before, _detector(options.out / WEIGHTS, engine), datasets)
        print(options.out / WEIGHTS)


def _datasets(options: Namespace) -> list["Dataset"]:
    from ..data.open import open_dataset

    datasets = [open_dataset(path, "train") for path in options.datasets]
    if options.mix and len(options.mix) != len(datasets):
        raise InputError(f"--mix has {len(options.mix)} shares for {len(datasets)} datasets")
    if options.teacher and not any(dataset.pictured for dataset in datasets):
        raise InputError("--teacher needs a dataset of images, with a colour image for every depth image")
    return datasets


def _recipe(options: Namespace, fine_tuning: bool) -> "Recipe":
    from ..training.recipes import FINE_TUNING, RECIPES

    recipe = RECIPES[options.recipe]
    return replace(
        recipe,
        batch=options.batch or recipe.batch,
        epochs=options.epochs or recipe.epochs,
        learning_rate=options.learning_rate or recipe.learning_rate * (FINE_TUNING if fine_tuning else 1),
    )


def _start(options: Namespace, weights: Path | None, datasets: list["Dataset"]) -> "Start":
    from ..model.architecture import ARCHITECTURES
    from ..training.start import from_scratch, from_weights, resumed
    from ..training.trainer import CHECKPOINT, WEIGHTS

    if weights:
        start = from_weights(weights, datasets, options.forget)
    else:
        start = from_scratch(ARCHITECTURES[options.recipe], datasets)
    if (options.out / CHECKPOINT).exists():
        return resumed(start, options.out / CHECKPOINT, datasets)
    if (options.out / WEIGHTS).exists():
        raise InputError(
            f"{options.out} holds weights but no checkpoint; name another --out, and pass them as --weights"
        )
    return start


def _detector(weights: Path, engine: "TorchEngine") -> "Detector":
    """On points alone, since that is what was trained."""
    from ..detector import Detector
    from ..model.weights import load_weights

    return Detector(load_weights(weights), engine)


def _print_scores(before: "Detector | None", after: "Detector", datasets: list["Dataset"]) -> None:
    from ..evaluation.comparison import compare

    for dataset in datasets:
        print(compare(before, after, dataset), end="\n\n")
