"""The training loop."""

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ..data.dataset import Dataset
from ..errors import InputError
from ..model.architecture import Architecture
from ..model.weights import save_weights
from ..sparse.engine import TorchEngine
from ..util.distributed import ProcessGroup
from .batches import Batch, Batches, TrainingSet
from .checkpoint import Progress, restore_optimizers, save_checkpoint
from .learner import Learner
from .recipes import Recipe
from .retention import Retention
from .start import Start
from .teacher import PATCHES, Teacher

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"
_SAVE_EVERY = 120  # seconds
_LOG_EVERY = 10  # steps
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"


@dataclass(frozen=True)
class Run:
    out: Path
    recipe: Recipe
    mix: Sequence[float]  # how often each dataset is drawn from
    steps: int | None = None  # the length of the run: this, or `minutes`, or else the recipe's epochs
    minutes: float | None = None
    seed: int = 0
    workers: int = 0
    teacher: str | None = None  # see `Teacher`


def train(start: Start, engine: TorchEngine, datasets: Sequence[Dataset], run: Run, group: ProcessGroup) -> None:
    """Trains `start.network` into `run.out`."""
    progress = replace(start.progress)
    steps = run.steps or max(1, run.recipe.epochs * sum(map(len, datasets)) // (run.recipe.batch * group.size))

    def share_done() -> float:
        return group.gather(progress.seconds / 60 / run.minutes)[0] if run.minutes else progress.step / steps

    if share_done() >= 1:
        raise InputError(
            f"the run in {run.out} has finished, after {progress.step} steps and {progress.seconds / 60:.1f} minutes; "
            f"to train on, ask for a longer one, or name another --out with --weights {run.out / WEIGHTS}"
        )
    learner = _learner(start, engine, datasets, run, group)
    batches = _batches(datasets, start.network.config, run, group, progress.step)
    is_leader = group.rank == 0
    curves = SummaryWriter(run.out / "curves", purge_step=progress.step) if is_leader else None
    started = time.monotonic() - progress.seconds
    saved = progress.seconds
    with tqdm(desc="training", total=100, bar_format=_BAR, disable=None if is_leader else True) as bar:
        for batch in batches:
            done = share_done()
            if done >= 1:
                break
            terms = learner.gradients(batch)
            learner.update(done)
            progress.step += 1
            progress.seconds = time.monotonic() - started
            if curves and progress.step % _LOG_EVERY == 1:
                for name, value in terms.items():
                    curves.add_scalar(f"loss/{name}", value.item(), progress.step)
                bar.set_postfix(step=progress.step, loss=sum(value.item() for value in terms.values()), refresh=False)
                bar.update(100 * done - bar.n)
            if is_leader and progress.seconds > saved + _SAVE_EVERY:
                saved = progress.seconds
                _save(learner, progress, run.out)
        bar.update(100 - bar.n)
    if curves:
        _save(learner, progress, run.out)
        curves.close()


def _learner(start: Start, engine: TorchEngine, datasets: Sequence[Dataset], run: Run, group: ProcessGroup) -> Learner:
    teacher_features = None
    if run.teacher:
        pictured = [dataset for dataset in datasets if dataset.pictured]
        teacher_features = Teacher(run.teacher, engine.device, engine.dtype).teacher_features(pictured, group)
    retention = Retention(start.retained, engine, datasets) if start.retained else None
    learner = Learner(start.network, engine, run.recipe, group, teacher_features, retention)
    if start.progress.step:
        restore_optimizers(run.out / CHECKPOINT, learner.optimizers)
    return learner


def _save(learner: Learner, progress: Progress, out: Path) -> None:
    save_checkpoint(out / CHECKPOINT, learner.network, learner.optimizers, progress)
    save_weights(out / WEIGHTS, learner.network)


def _batches(
    datasets: Sequence[Dataset], config: Architecture, run: Run, group: ProcessGroup, step: int
) -> Iterable[Batch]:
    """Without end, from `step` on."""
    cache = run.out / "cache"
    for stale in cache.glob("*/*.pickle"):  # the scans may have been edited since the last start
        stale.unlink(missing_ok=True)
    group.gather(None)
    sets = []
    for number, dataset in enumerate(datasets):
        pictures_before = sum(len(each) for each in datasets[:number] if each.pictured)
        first_patch = PATCHES * pictures_before if run.teacher and dataset.pictured else None
        sets.append(TrainingSet(dataset, config, cache / str(number), run.recipe.balance_classes, first_patch))
    return DataLoader(
        Batches(sets, run.mix, run.recipe, (run.seed, group.rank)),
        batch_size=None,
        sampler=itertools.count(step),
        collate_fn=_unchanged,
        num_workers=run.workers,
        multiprocessing_context="spawn" if run.workers else None,
    )


def _unchanged(batch: Any) -> Any:
    return batch
