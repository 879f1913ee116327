"""ScanNet v2 from its raw files, for those who have its makers' approval."""

import csv
import json
from pathlib import Path

import numpy as np

from ..classes import CLASSES, OBJECT_CLASSES, traits_by_name
from ..cloud.formats import read_cloud
from ..errors import InputError
from .dataset import Dataset
from .sample import UNLABELED, Sample

NYU40_IDS = (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39, 1, 2)  # of CLASSES, up to the floor
LABEL_MAP = "scannetv2-labels.combined.tsv"


class ScanNet(Dataset):
    """Classes outside the benchmark's twenty are unlabelled, as they are in the benchmark."""

    up = "z"
    classes = CLASSES[: len(NYU40_IDS)]
    traits = traits_by_name([name for name in classes if name in OBJECT_CLASSES])

    def __init__(self, root: Path, split: str) -> None:
        self.root = root
        self._labeled = split != "test"
        self._scans = root / ("scans" if self._labeled else "scans_test")
        self.names = self._find(f"scannetv2_{split}.txt").read_text("utf-8-sig").split()
        if missing := [name for name in self.names if not (self._scans / name).is_dir()]:
            raise InputError(
                f"{self._scans} lacks {len(missing)} of the {len(self.names)} {split} scans, such as {missing[0]}"
            )
        with self._find(LABEL_MAP).open(encoding="utf-8-sig", newline="") as file:
            ids = {row["raw_category"]: int(row["nyu40id"] or 0) for row in csv.DictReader(file, delimiter="\t")}
        self._label_of = {name: NYU40_IDS.index(number) for name, number in ids.items() if number in NYU40_IDS}

    def _find(self, name: str) -> Path:
        found = [*self.root.glob(name), *self.root.glob(f"*/{name}"), *self.root.glob(f"Tasks/Benchmark/{name}")]
        if not found:
            raise InputError(f"{self.root} lacks ScanNet's {name}")
        return found[0]

    def __getitem__(self, index: int) -> Sample:
        name = self.names[index]
        stem = self._scans / name / name
        cloud = read_cloud(Path(f"{stem}_vh_clean_2.ply"), sample_faces=False)
        label = np.full(len(cloud), UNLABELED, np.uint8)
        instance = np.zeros(len(cloud), np.int32)
        if self._labeled:
            try:
                segments = np.array(
                    json.loads(Path(f"{stem}_vh_clean_2.0.010000.segs.json").read_bytes())["segIndices"]
                )
                for group in json.loads(Path(f"{stem}.aggregation.json").read_bytes())["segGroups"]:
                    own = np.isin(segments, group["segments"])
                    kind = self._label_of.get(group["label"], UNLABELED)
                    label[own] = kind
                    instance[own] = (group["objectId"] + 1) * (kind < len(self.traits))
            except (ValueError, KeyError, IndexError) as error:
                raise InputError(f"the annotations of {name} are damaged: {error!r}") from error
        return Sample(cloud.xyz, cloud.rgb, label, instance)
