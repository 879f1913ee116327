"""A folder of labelled clouds or images, described by its `dataset.yaml`. docs/training.md has the format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from ..cloud.cloud import Cloud, point_columns
from ..cloud.depth_image import project_depth
from ..cloud.formats import cloud_files, read_cloud, write_ply
from ..errors import InputError
from ..util.arrays import Array
from ..util.files import atomic_write
from ..util.yaml_file import read_yaml, refuse_unknown_keys
from .boxes import boxes_path, read_boxes, write_boxes
from .dataset import Dataset
from .description import read_classes
from .instances import derive_instances
from .sample import UNKNOWN_INSTANCE, UNLABELED, Sample

FORMAT = 2
DESCRIPTION = "dataset.yaml"
_KEYS = ("format", "classes", "background", "traits", "up", "floor", "camera", "depth_scale")
_IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


def write_description(root: Path, classes: Sequence[str]) -> None:
    """For scans that have z up and their floor at zero."""
    with atomic_write(root / DESCRIPTION) as partial:
        partial.write_text(
            yaml.safe_dump({"format": FORMAT, "classes": list(classes), "up": "z", "floor": 0.0}, sort_keys=False)
        )


def write_sample(path: Path, sample: Sample) -> None:
    labels: dict[str, Array] = {"label": sample.label.astype(np.uint8), "instance": sample.instance.astype(np.int32)}
    if shown := {number: box for number, box in sample.boxes.items() if (sample.instance == number).any()}:
        write_boxes(boxes_path(path), shown)
    write_ply(path, Cloud.of(point_columns(sample.xyz, sample.rgb) | labels))


class Folder(Dataset):
    def __init__(self, root: Path) -> None:
        self.root = root
        path = root / DESCRIPTION
        described = read_yaml(path)
        refuse_unknown_keys(path, described, _KEYS)
        if described.get("format", FORMAT) not in range(1, FORMAT + 1):  # format 2 only added traits and boxes
            raise InputError(f"{path} has format {described['format']}, and this version reads up to {FORMAT}")
        listed = read_classes(path, described)
        self.classes = tuple(dict.fromkeys(listed.names.values()))
        self.traits = listed.traits
        self._index_of = np.full(256, UNLABELED, np.uint8)
        self._index_of[list(listed.names)] = [self.classes.index(name) for name in listed.names.values()]
        self._images = {kind: images_by_stem(root / kind) for kind in ("depth", "color", "label", "instance")}
        up = described.get("up", "optical" if self._images["depth"] else "auto")
        floor = described.get("floor")
        try:
            self.up = up if isinstance(up, str) else [float(value) for value in up]
            self.floor = None if floor is None else float(floor)
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} needs an axis or three numbers in `up`, and a number in `floor`") from error
        self.names = list(self._images["depth"]) or [str(file.relative_to(root)) for file in cloud_files(root)]
        self.pictured = bool(self._images["depth"]) and self._images["depth"].keys() <= self._images["color"].keys()
        self.has_boxes = any(boxes_path(root / name).exists() for name in self.names)
        if not self.names:
            raise InputError(f"{root} holds neither cloud files nor images under depth/")
        if self._images["depth"]:
            try:
                self._camera = [float(described["camera"][name]) for name in ("fx", "fy", "cx", "cy")]
                self._depth_scale = np.float32(described.get("depth_scale", 1000))
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path} needs numbers in `camera: {{fx, fy, cx, cy}}` and `depth_scale`") from error
            if missing := [name for name in self.names if name not in self._images["label"]]:
                raise InputError(f"{root / 'label'} has no image for the depth image {missing[0]}")

    def __getitem__(self, index: int) -> Sample:
        name = self.names[index]
        xyz, rgb, numbers, instance, image = (
            self._from_images(name) if self._images["depth"] else self._from_cloud(name)
        )
        label = self._index_of[np.where((numbers >= 0) & (numbers < UNLABELED), numbers, UNLABELED).astype(np.uint8)]
        sensor = np.zeros(3) if image else None
        if instance is None:
            instance = derive_instances(xyz, label, self, image)
            return Sample(xyz, rgb, label, instance, sensor=sensor)
        instance = np.nan_to_num(instance).astype(np.int32)
        # Some tools number the instances of each class from 1, so the class is part of an instance's name.
        named = np.where(instance > 0, instance * 256 + label, UNKNOWN_INSTANCE)
        named = np.where(self.is_object(label), named, 0).astype(np.int32)
        listed = {} if image else read_boxes(boxes_path(self.root / name))
        boxes = {key: listed[key // 256] for key in np.unique(named[named > 0]).tolist() if key // 256 in listed}
        return Sample(xyz, rgb, label, named, boxes=boxes, sensor=sensor)

    def picture(self, index: int) -> Array:
        return read_pixels("color", self._images["color"][self.names[index]])

    def _from_cloud(self, name: str) -> tuple[Array, Array | None, Array, Array | None, None]:
        cloud = read_cloud(self.root / name)
        label = cloud.field("label")
        instance = cloud.field("instance")
        if label is None and (label := cloud.field("classification")) is None:
            raise InputError(f"{self.root / name} has no field `label`")
        return cloud.xyz, cloud.rgb, label.ravel(), None if instance is None else instance.ravel(), None

    def _from_images(self, name: str) -> tuple[Array, Array | None, Array, Array | None, tuple[int, ...]]:
        paths = {kind: files[name] for kind, files in self._images.items() if name in files}
        images = {kind: read_pixels(kind, path) for kind, path in paths.items()}
        shape = images["depth"].shape[:2]
        for kind, image in images.items():
            if image.shape != (shape + (3,) * (kind == "color")):
                raise InputError(
                    f"{paths[kind]} has shape {image.shape}; it needs {shape}, and one channel unless it is colour"
                )
        xyz = project_depth(images["depth"] / self._depth_scale, *self._camera)
        rgb = images["color"].reshape(-1, 3) if "color" in images else None
        return xyz, rgb, images["label"].ravel(), images["instance"].ravel() if "instance" in images else None, shape


def read_pixels(kind: str, path: Path) -> Array:
    return np.array(Image.open(path).convert("RGB") if kind == "color" else Image.open(path))


def images_by_stem(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in _IMAGES}
