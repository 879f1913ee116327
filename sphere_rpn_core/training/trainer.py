"""The training loop."""

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ..data.dataset import Dataset
from ..model.architecture import Architecture
from ..model.network import Network
from ..model.weights import save_weights
from ..sparse.engine import TorchEngine
from ..util.distributed import ProcessGroup
from .batches import Batch, Batches, TrainingSet
from .checkpoint import Progress, restore_checkpoint, save_checkpoint
from .learner import Learner
from .recipes import Recipe
from .teacher import PATCHES, Teacher

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"
_SAVE_EVERY = 120  # seconds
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


def train(network: Network, engine: TorchEngine, datasets: Sequence[Dataset], run: Run, group: ProcessGroup) -> None:
    """Trains into `run.out`, going on from the checkpoint there if there is one."""
    teacher_features = (
        Teacher(run.teacher, engine).teacher_features([d for d in datasets if d.pictured], group)
        if run.teacher
        else None
    )
    learner = Learner(network, engine, run.recipe, group, teacher_features)
    leader = group.rank == 0
    checkpoint = run.out / CHECKPOINT
    progress = restore_checkpoint(checkpoint, network, learner.optimizers) if checkpoint.exists() else Progress()
    batches = _batches(datasets, network.config, run, group, progress.step)
    steps = run.steps or max(1, run.recipe.epochs * sum(map(len, datasets)) // (run.recipe.batch * group.size))
    curves = SummaryWriter(run.out / "curves", purge_step=progress.step) if leader else None
    started = time.monotonic() - progress.seconds
    saved = progress.seconds

    def save() -> None:
        if leader:
            save_checkpoint(checkpoint, network, learner.optimizers, progress)
            save_weights(run.out / WEIGHTS, network)

    with tqdm(desc="training", total=100, bar_format=_BAR, disable=None if leader else True) as bar:
        for batch in batches:
            done = group.gather(progress.seconds / 60 / run.minutes)[0] if run.minutes else progress.step / steps
            if done >= 1:
                break
            terms = learner.gradients(batch)
            learner.update(done)
            progress.step = progress.step + 1
            progress.seconds = time.monotonic() - started
            if curves and progress.step % 10 == 1:
                for name, value in terms.items():
                    curves.add_scalar(f"loss/{name}", value.item(), progress.step)
                bar.set_postfix(step=progress.step, loss=sum(value.item() for value in terms.values()), refresh=False)
                bar.update(100 * done - bar.n)
            if progress.seconds > saved + _SAVE_EVERY:
                saved = progress.seconds
                save()
        bar.update(100 - bar.n)
    save()
    if curves:
        curves.close()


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
        Batches(sets, run.mix, run.recipe, (run.seed, group.rank)), None, sampler=itertools.count(step),
        collate_fn=_unchanged, num_workers=run.workers, multiprocessing_context="spawn" if run.workers else None,
    )  # fmt: skip


def _unchanged(batch: Any) -> Any:
    return batch
