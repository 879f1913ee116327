"""One step of training."""

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer

from ..model.losses import losses
from ..model.network import Network
from ..model.targets import truth_of
from ..sparse.engine import TorchEngine
from ..util.distributed import ProcessGroup
from .batches import Batch
from .distillation import Distillation
from .precision import fast_products
from .recipes import Recipe
from .retention import OUTPUT_RATE, Retention, hold_still


class Learner:
    """A network with its optimizers."""

    def __init__(
        self,
        network: Network,
        engine: TorchEngine,
        recipe: Recipe,
        group: ProcessGroup,
        teacher_features: Tensor | None = None,
        retention: Retention | None = None,
    ) -> None:
        self.network = network.to(engine.device).train()
        self.engine = engine
        self.recipe = recipe
        self.optimizers: list[Optimizer] = recipe.optimizers(network, recipe.learning_rate)
        self._rates = [recipe.learning_rate] * len(self.optimizers)
        if retention:
            hold_still(network)
            self._rates[-1] *= OUTPUT_RATE
        self._forward = network if group.size == 1 else DistributedDataParallel(network, broadcast_buffers=False)
        self._distillation = None if teacher_features is None else Distillation(network, teacher_features)
        self._retention = retention
        self._scaler = torch.amp.GradScaler(engine.device.type, enabled=engine.dtype == torch.float16)

    def gradients(self, batch: Batch) -> dict[str, Tensor]:
        """Forward and backward. Returns the terms of the loss."""
        config = self.network.config
        device = self.engine.device
        grid = self.engine.grid(batch.scans, config.voxel_size, config.levels)
        label = torch.as_tensor(batch.label, device=device).long()
        instance = torch.as_tensor(batch.instance, device=device)
        truth = truth_of(grid, label, instance, batch.boxes)
        predicted = self._forward(self.engine, grid)
        terms = (self._retention.losses if self._retention else losses)(config, grid, predicted, truth)
        if self._distillation:
            terms["teacher"] = self._distillation.loss(grid, batch.patch)
        self.network.zero_grad()
        self._scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        return {name: value.detach() for name, value in terms.items()}

    def update(self, done: float) -> None:
        """One step of the optimizers, with the share `done` of the run behind it."""
        for optimizer, rate in zip(self.optimizers, self._rates, strict=True):
            optimizer.param_groups[0]["lr"] = rate * self.recipe.schedule(done)
            with fast_products(self.engine.device):
                self._scaler.step(optimizer)
        self._scaler.update()
