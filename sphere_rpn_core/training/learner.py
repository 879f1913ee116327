"""One step of training."""

import torch
from torch import Tensor, distributed
from torch.optim import Optimizer

from ..model.losses import losses
from ..model.network import Network
from ..model.targets import truth_of
from ..sparse.engine import TorchEngine
from ..util.distributed import ProcessGroup
from .batches import Batch
from .distillation import Distillation
from .recipes import Recipe


class Learner:
    """A network with its optimisers."""

    def __init__(
        self,
        network: Network,
        engine: TorchEngine,
        recipe: Recipe,
        group: ProcessGroup,
        teacher_features: Tensor | None = None,
    ) -> None:
        self.network = network.to(engine.device).train()
        self.engine = engine
        self.recipe = recipe
        self.group = group
        self.optimizers: list[Optimizer] = recipe.optimizers(network, recipe.learning_rate)
        self._distillation = None if teacher_features is None else Distillation(network, teacher_features)
        self._scaler = torch.amp.GradScaler(engine.device.type, enabled=engine.dtype == torch.float16)

    def gradients(self, batch: Batch) -> dict[str, Tensor]:
        """Forward and backward. Returns the terms of the loss."""
        config = self.network.config
        device = self.engine.device
        grid = self.engine.grid(batch.scans, config.voxel_size, config.levels)
        label = torch.as_tensor(batch.label, device=device)
        instance = torch.as_tensor(batch.instance, device=device)
        truth = truth_of(grid, label, instance, batch.boxes)
        terms = losses(config, grid, self.network(self.engine, grid), truth)
        if self._distillation:
            terms["teacher"] = self._distillation.loss(grid, batch.patch)
        self.network.zero_grad()
        self._scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        return {name: value.detach() for name, value in terms.items()}

    def update(self, done: float) -> None:
        """One step of the optimisers, with the share `done` of the run behind it."""
        if self.group.size > 1:
            gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
            together = torch.cat([gradient.flatten() for gradient in gradients]).div_(self.group.size)
            distributed.all_reduce(together)
            for gradient, mean in zip(gradients, together.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(mean.view_as(gradient))
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * self.recipe.schedule(done)
            self._scaler.step(optimizer)
        self._scaler.update()
