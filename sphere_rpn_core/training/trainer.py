"""The training loop."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ..data.dataset import Dataset
from ..model.network import Network
from ..model.weights import save_weights
from ..processes import Team
from ..sparse.engine import TorchEngine
from .batches import Batches, Source
from .checkpoint import Progress, restore_checkpoint, save_checkpoint
from .learner import Learner
from .recipes import Recipe

CHECKPOINT, WEIGHTS = "checkpoint.safetensors", "weights.safetensors"
_SAVE_EVERY = 120  # seconds


@dataclass(frozen=True)
class Run:
    out: Path
    recipe: Recipe
    mix: Sequence[float]  # how often each dataset is drawn from
    steps: int | None = None  # the length of the run: this, or `minutes`, or else the recipe's epochs
    minutes: float | None = None
    seed: int = 0
    workers: int = 0


def train(network: Network, engine: TorchEngine, datasets: Sequence[Dataset], run: Run, team: Team) -> None:
    """Trains into `run.out`, going on from the checkpoint there if there is one."""
    learner, leader = Learner(network, engine, run.recipe, team), team.rank == 0
    checkpoint = run.out / CHECKPOINT
    progress = restore_checkpoint(checkpoint, network, learner.optimisers) if checkpoint.exists() else Progress()
    sources = [Source(dataset, network.shape, run.out / "cache", run.recipe.balance_classes) for dataset in datasets]
    steps = run.steps or max(1, run.recipe.epochs * sum(map(len, datasets)) // (run.recipe.batch * team.size))
    loader = DataLoader(
        Batches(sources, run.mix, run.recipe, (run.seed, team.rank)), None, sampler=itertools.count(progress.step),
        collate_fn=_unchanged, num_workers=run.workers, multiprocessing_context="spawn" if run.workers else None,
    )  # fmt: skip
    curves = SummaryWriter(run.out / "curves", purge_step=progress.step) if leader else None
    started, saved = time.monotonic() - progress.seconds, progress.seconds

    def save() -> None:
        if leader:
            save_checkpoint(checkpoint, network, learner.optimisers, progress)
            save_weights(run.out / WEIGHTS, network)

    with tqdm(
        desc="training",
        total=100,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
        disable=None if leader else True,
    ) as bar:
        for batch in loader:
            done = team.gather(progress.seconds / 60 / run.minutes)[0] if run.minutes else progress.step / steps
            if done >= 1:
                break
            terms = learner.gradients(batch)
            learner.update(done)
            progress.step, progress.seconds = progress.step + 1, time.monotonic() - started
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


def _unchanged(batch: Any) -> Any:
    return batch
