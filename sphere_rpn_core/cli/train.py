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

from ..errors import InputError
from ..util.choices import RECIPE_NAMES
from ..util.runtime import allowed_cores, tune_process
from .options import add_engine_options, number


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

    from ..data.open import open_dataset
    from ..model.architecture import ARCHITECTURES
    from ..model.weights import SHIPPED, load_weights
    from ..sparse.choose import choose_engine
    from ..training.recipes import FINE_TUNING, RECIPES
    from ..training.start import continued_network, fresh_network
    from ..training.trainer import CHECKPOINT, WEIGHTS, Run, train
    from ..util.distributed import process_group

    datasets = [open_dataset(path, "train") for path in options.datasets]
    mix = options.mix or [1] * len(datasets)
    if len(mix) != len(datasets):
        raise InputError(f"--mix has {len(mix)} shares for {len(datasets)} datasets")
    if options.teacher and not any(dataset.pictured for dataset in datasets):
        raise InputError("--teacher needs a dataset of images, with a colour image for every depth image")
    if (options.out / WEIGHTS).exists() and not (options.out / CHECKPOINT).exists():
        raise InputError(
            f"{options.out} holds weights but no checkpoint; name another --out, and pass them as --weights"
        )
    weights = options.weights or (None if options.from_scratch or options.recipe == "paper" else SHIPPED)
    recipe = RECIPES[options.recipe]
    recipe = replace(
        recipe,
        batch=options.batch or recipe.batch,
        epochs=options.epochs or recipe.epochs,
        learning_rate=options.learning_rate or recipe.learning_rate * (FINE_TUNING if weights else 1),
    )
    tune_process(options.threads)
    with process_group() as members:
        engine = choose_engine(options.engine, options.device)
        torch.manual_seed(options.seed)  # so that all processes start alike
        if weights:
            network = continued_network(load_weights(weights), datasets, keep_classes=False)
        else:
            network = fresh_network(ARCHITECTURES[options.recipe], datasets)
        spare = 0 if engine.device.type == "cpu" else min(12, max(1, allowed_cores() // members.size - 1))
        workers = spare if options.workers is None else options.workers
        plan = Run(options.out, recipe, mix, options.steps, options.minutes, options.seed, workers, options.teacher)
        train(network, engine, datasets, plan, members)
    if members.rank == 0:
        print(options.out / WEIGHTS)
