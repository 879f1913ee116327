"""The docs' examples run, and their tables agree with the code."""

import json
import re
import shlex
import shutil
from dataclasses import asdict, fields
from pathlib import Path

import pytest
import scenes
import yaml

from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.cli.main import main
from sphere_rpn_core.data.folder import write_description, write_sample
from sphere_rpn_core.evaluation.truth import read_truth
from sphere_rpn_core.messages.topics import TYPES
from sphere_rpn_core.pipeline.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Each command runs as written, but small.
SMALLER = {
    "train": "--steps 1 --batch 1",
    "train-picture": "--views 1 --epochs 1",
    "frames": "--count 1",
    "generate": "--rooms 1 --views 1 --frames 24 --workers 1 --overwrite",
    "bench": "--recipes default --clouds frame --engines numba --seconds 0",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def outline_the_middle(frames):
    """As the user would have done by then."""
    box = {"label": frames.name.removesuffix("_frames"), "shape_type": "rectangle", "points": [[40, 40], [60, 70]]}
    outlines = {"shapes": [box], "imageWidth": 100, "imageHeight": 100}
    (frames / "color" / "frame_01.json").write_text(json.dumps(outlines))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the examples name."""
    root, room = tmp_path_factory.mktemp("docs"), scenes.scan().thinned(0.05)
    write_sample(root / "room.ply", room)
    for name in ("scans", "my_scans", "scannet", "nyu_fit"):
        write_description(root / name, CLASSES)
        shutil.copy(root / "room.ply", root / name)
    scenes.write_images(root / "my_views", [scenes.view()])
    assert main(["generate", str(root / "my_recording"), "--bag", "--frames", "3"]) == 0
    return root


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search(r"^ *sphere-rpn |```python", p.read_text(), re.MULTILINE)],
    ids=lambda p: p.name,
)
def test_examples_run(page, inputs, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))
    for code in blocks(page, "python"):
        exec(code, scope := {})
        assert scope["found"].objects
    for line in re.findall(r"^ *sphere-rpn (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        words = shlex.split(re.sub(r"--(minutes|furniture) \S+|--held-out", "", line), comments=True)
        if words[0] == "teach":
            outline_the_middle(Path(words[1]))
        status, _, err = cli(*words, *SMALLER.get(words[0], "").split())
        assert status == 0, (line, err)


def test_the_ground_truth_example_is_read(tmp_path):
    (tmp_path / "truth.yaml").write_text(blocks(ROOT / "docs" / "bags.md", "yaml")[0])
    assert [(thing.label, thing.optional) for thing in read_truth(tmp_path / "truth.yaml", CLASSES)] == [
        ("chair", False),
        ("sofa", False),
        ("picture", True),
    ]


def test_parameters_and_topics_stand_as_declared():
    config = yaml.safe_load((ROOT / "config" / "detector.yaml").read_text())["/**/sphere_rpn"]["ros__parameters"]
    assert config == asdict(Settings())
    page = (ROOT / "docs" / "node.md").read_text()
    for each in fields(Settings):
        live = "yes" if each.metadata["live"] else ""
        assert f"| `{each.name}` | `{json.dumps(each.default)}` | {live} | {each.metadata['description']} |" in page
    for topic, kind in TYPES.items():
        assert re.search(rf"`{topic}`[^|]*\| {kind.replace('/msg', '')} \|", page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
