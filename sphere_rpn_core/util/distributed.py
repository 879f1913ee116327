"""Several processes under `torchrun`, or just this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import distributed


class ProcessGroup(NamedTuple):
    rank: int
    size: int

    def gather(self, mine: Any) -> list[Any]:
        """Every member's value, by rank."""
        everyone = [mine] * self.size
        if self.size > 1:
            distributed.all_gather_object(everyone, mine)
        return everyone


@contextmanager
def process_group() -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield ProcessGroup(0, 1)
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
