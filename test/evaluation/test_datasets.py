import json

import numpy as np
import pytest
import scenes

from sphere_rpn_core.classes import CLASSES, traits_by_name
from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.formats import write_ply
from sphere_rpn_core.data.open import open_dataset
from sphere_rpn_core.data.sample import UNLABELED, Sample
from sphere_rpn_core.evaluation.masks import Mask, MaskScores, mask_outcomes
from sphere_rpn_core.evaluation.robustness import SHAPES, points_kept
from sphere_rpn_core.model.architecture import ARCHITECTURES

TABLE = ARCHITECTURES["default"].with_classes(["chair", "table"], traits_by_name(["chair", "table"]))


@pytest.fixture(scope="module")
def scannet(tmp_path_factory):
    """A generated room in ScanNet's raw format."""
    root, name, sample = tmp_path_factory.mktemp("scannet"), "scene0000_00", scenes.scan().thinned(0.03)
    sample = sample[sample.xyz[:, 2] < 1.2]
    stem, segments = root / "scans" / name / name, sample.instance * 100 + sample.label
    write_ply(stem.with_name(f"{name}_vh_clean_2.ply"), Cloud.of(point_columns(sample.xyz, sample.rgb)))
    stem.with_name(f"{name}_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": segments.tolist()}))
    raw = {"chair": "office chair", "sofa": "couch", "wall": "wall", "floor": "floor", "clutter": "ceiling"}
    groups = [
        {"objectId": i, "label": raw[CLASSES[s % 100]], "segments": [int(s)]} for i, s in enumerate(np.unique(segments))
    ]
    stem.with_name(f"{name}.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    rows = [
        "id\traw_category\tnyu40id",
        *(f"0\t{word}\t{number}" for word, number in zip(raw.values(), (5, 6, 1, 2, 22), strict=True)),
    ]
    (root / "scannetv2-labels.combined.tsv").write_text("\n".join(rows))
    for split in ("train", "val"):
        (root / f"scannetv2_{split}.txt").write_text(f"{name}\r\n")
    return root, sample


def test_scannet_is_read_from_its_raw_files(scannet):
    root, sample = scannet
    read = open_dataset(root, "train")[0]
    assert np.array_equal(read.label, np.where(sample.label == CLASSES.index("clutter"), UNLABELED, sample.label))
    assert len(set(zip(read.instance, sample.instance, strict=True))) == len(set(read.instance)) == 4


def test_the_tables_plots_and_submission(cli, scannet, tmp_path):
    status, out, _ = cli("evaluate", scannet[0], "--out", tmp_path, "--submission", "--json")
    chair = json.loads(out)["classes"]["chair"]
    assert (status, chair["objects"], chair["recall50"], chair["AP50"], chair["paper50"]) == (0, 2, 100, 100, 78.3)
    listed = {(entry["scan"], entry["outcome"]) for entry in json.loads(out)["objects"] if entry["truth"]}
    assert listed == {("scene0000_00", "found")}
    assert json.loads(out)["mean"]["paper50"] == pytest.approx(54.3, abs=0.05)
    assert {"recall.png", "sphere_and_box.png", "report.html", "scores.json"} <= {
        path.name for path in tmp_path.iterdir()
    }
    name, number, _ = (tmp_path / "submission/instance/scene0000_00.txt").read_text().splitlines()[0].split(" ")
    mask, semantic = (
        np.loadtxt(tmp_path / "submission" / path, int) for path in (f"instance/{name}", "semantic/scene0000_00.txt")
    )
    assert len(mask) == len(semantic) == len(scannet[1])
    assert np.bincount(semantic[mask == 1]).argmax() == int(number)


def test_the_papers_recipe_trains_and_is_evaluated(cli, scannet, tmp_path):
    assert cli("train", scannet[0], "--recipe", "paper", "--steps", 2, "--batch", 1, "--out", tmp_path)[0] == 0
    status, out, _ = cli("evaluate", scannet[0], "--weights", tmp_path / "weights.safetensors")
    assert status == 0
    heading, *rows = (line.split() for line in out.partition("\n\n")[0].splitlines())
    table = {row[0]: dict(zip(heading[1:], row[1:], strict=True)) for row in rows}
    assert [table[label]["objects"] for label in ("chair", "sofa", "bed", "mean")] == ["2", "1", "0", "3"]
    assert (table["chair"]["paper50"], table["bed"]["recall50"]) == ("78.3", "-")
    assert float(table["chair"]["recall25"]) >= float(table["chair"]["recall50"]) >= 0
    assert float(table["mean"]["AP"]) < 50  # two steps teach nothing, so the shipped weights were not used


def test_the_benchmarks_rules():
    instance = np.repeat([1, 2, 3, 0, 4], [200, 200, 50, 400, 200])
    label = np.repeat([0, 0, 0, UNLABELED, 1], [200, 200, 50, 400, 200]).astype(np.uint8)
    masks = [
        Mask("chair", 0.9, np.arange(450, 850)),  # void: ignored
        Mask("chair", 0.8, np.arange(850, 1050)),  # the wrong class
        Mask("chair", 0.7, np.arange(200)),
        Mask("chair", 0.6, np.arange(150)),  # a duplicate
        Mask("chair", 0.5, np.arange(200, 300)),  # an IoU of exactly 0.5 is not enough
        Mask("chair", 0.4, np.arange(400, 450)),  # too small
    ]
    scores = MaskScores()
    scores.add_objects(Sample(None, None, label, instance), TABLE, masks)
    assert sorted(scores.rankings[0.5].guesses["chair"]) == [(0.5, False), (0.6, False), (0.7, True), (0.8, False)]
    assert [scores.rankings[t].average_precision("chair") for t in (0.5, 0.25)] == pytest.approx([1 / 8, 1 / 3])
    assert [scores.rankings[0.5].average_precision(name) for name in ("table", "bed")] == [0, None]


def test_each_objects_outcome_in_a_scan():
    instance = np.repeat([1, 2, 3, 0], 300)
    label = np.repeat([0, 0, 1, UNLABELED], 300).astype(np.uint8)
    sample = Sample(np.repeat(instance[:, None], 3, axis=1).astype(float), None, label, instance)
    masks = [
        Mask("chair", 0.9, np.arange(250)),
        Mask("table", 0.8, np.arange(300, 600)),
        Mask("table", 0.7, np.arange(600, 700)),
        Mask("chair", 0.6, np.arange(900, 1200)),  # on unlabelled points
    ]
    got = [
        (kind, true and (true.name, true.position[0]), detected and detected.score)
        for kind, true, detected, _ in mask_outcomes(sample, TABLE, masks)
    ]
    assert got == [
        ("found", ("instance 1", 1), 0.9),
        ("misnamed", ("instance 2", 2), 0.8),
        ("missed", ("instance 3", 3), None),
        ("false", None, 0.7),
    ]


def test_spheres_keep_flat_objects_that_boxes_lose():
    flat, bulky = SHAPES.values()
    assert points_kept(flat, 0, 0) == (1, 1)
    sphere, box = points_kept(flat, 10, 0.05)
    assert sphere > 0.95 > 0.4 > box
    assert points_kept(bulky, 10, 0.05)[1] > box
