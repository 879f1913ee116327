"""Tells which kind of dataset a folder holds."""

from pathlib import Path

from ..errors import InputError
from .dataset import Dataset
from .folder import DESCRIPTION, Folder
from .scannet import ScanNet


def is_dataset(root: Path) -> bool:
    return (root / DESCRIPTION).is_file() or (root / "scans").is_dir()


def open_dataset(root: Path, split: str) -> Dataset:
    """`split` matters only for ScanNet."""
    if not is_dataset(root):
        raise InputError(f"{root} is not a dataset: it has no {DESCRIPTION}, and no scans/ as ScanNet has")
    return Folder(root) if (root / DESCRIPTION).is_file() else ScanNet(root, split)
