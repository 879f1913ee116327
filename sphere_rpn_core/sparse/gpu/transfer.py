"""One upload of a batch, and one download of its results."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...util.arrays import Array
from ..grid import Scan
from .voxels import COLORED_WORD, END_WORD, HEADER


def bucket(size: int, least: int) -> int:
    """The next of 2, 3, 4, 6, 8, 12... times `least` / 2, so that sizes that change share a few buffers."""
    capacity = least
    while capacity < size:
        capacity = capacity * 3 // 2 if capacity.bit_count() == 1 else capacity * 4 // 3
    return capacity


class Parts(NamedTuple):
    header: Tensor  # (scans, HEADER) int32
    xyz: Tensor  # (capacity, 3) float32
    rgb: Tensor  # (capacity, 3) uint8


class Upload:
    """Room for `scans` scans with `capacity` points in all."""

    def __init__(self, scans: int, capacity: int, device: torch.device) -> None:
        sizes = [4 * HEADER * scans, 12 * capacity, 3 * capacity]
        self._host = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=device.type == "cuda")
        self._device = torch.empty_like(self._host, device=device)

        def parts(buffer: Tensor) -> Parts:
            header, xyz, rgb = buffer.split(sizes)
            return Parts(
                header.view(torch.int32).view(-1, HEADER), xyz.view(torch.float32).view(-1, 3), rgb.view(-1, 3)
            )

        self._staged = parts(self._host)
        self.parts = parts(self._device)

    def send(self, scans: Sequence[Scan], voxel_size: float) -> None:
        header, xyz, rgb = (part.numpy() for part in self._staged)
        end = 0
        for row, scan in zip(header, scans, strict=True):
            start = end
            end += len(scan.xyz)
            row[:END_WORD] = (scan.to_gravity / np.float32(voxel_size)).ravel().view(np.int32)
            row[END_WORD] = end
            row[COLORED_WORD] = scan.rgb is not None
            xyz[start:end] = scan.xyz
            if scan.rgb is not None:
                rgb[start:end] = scan.rgb
        self._device.copy_(self._host, non_blocking=True)


class Download:
    """Tensors of any types, joined on the device."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self._layout = [(torch.empty(0, dtype=tensor.dtype).numpy().dtype, tensor.shape) for tensor in tensors]
        self._joined = torch.cat([tensor.contiguous().view(-1).view(torch.uint8) for tensor in tensors])
        self._host: Tensor | None = None

    def fetch(self) -> list[Array]:
        """Waits for the device."""
        if self._host is None:  # pinned memory cannot be allocated while a graph is recorded
            self._host = torch.empty(len(self._joined), dtype=torch.uint8, pin_memory=self._joined.is_cuda)
        data = self._host.copy_(self._joined).numpy()
        start = 0
        arrays = []
        for dtype, shape in self._layout:
            end = start + dtype.itemsize * shape.numel()
            arrays.append(data[start:end].copy().view(dtype).reshape(shape))
            start = end
        return arrays
