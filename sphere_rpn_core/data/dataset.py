"""What training and evaluation need from any set of labelled scans."""

from abc import ABC, abstractmethod
from pathlib import Path

from ..classes import ClassTable
from ..cloud.gravity import Up
from ..util.arrays import Array
from .sample import Sample


class Dataset(ClassTable, ABC):
    """A sample's labels index its `classes`."""

    root: Path
    names: list[str]
    up: Up = "auto"
    floor: float | None = None  # its height along `up`, where every scan has the same
    has_boxes = False  # whether it gives objects' whole boxes
    pictured = False  # whether every scan is a colour image with depth

    def __len__(self) -> int:
        return len(self.names)

    def picture(self, index: int) -> Array:
        """(height, width, 3) uint8, whose pixels are the scan's points. Only where the dataset is `pictured`."""
        raise NotImplementedError

    @abstractmethod
    def __getitem__(self, index: int) -> Sample:
        """A scan in its own coordinates, with all its points."""
