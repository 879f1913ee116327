import json

import numpy as np
import pytest
import scenes

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.cloud.cloud import Cloud
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.evaluation.outcomes import outcomes
from sphere_rpn_core.evaluation.places import PlaceScores
from sphere_rpn_core.evaluation.truth import Annotation
from sphere_rpn_core.messages import builders, topics
from sphere_rpn_core.util.time import SECOND

TRUTH = """objects:
  - {class: chair, position: [2.7, 1.7]}
  - {class: chair, position: [2.7, 3.3, 0.45]}
  - {class: sofa, position: [4.4, 2.5]}
  - {class: other_furniture, position: [9, 9]}
"""


def detections(stamp, frame, things):
    head = builders.header(stamp, frame)
    return {
        "header": head,
        "detections": [
            builders.detection(head, label, 1, np.array([*xy, 0.45]), 0.5, f"t{i}")
            for i, (label, xy) in enumerate(things)
        ],
    }


def write_lounge(path, live=False):
    view = scenes.view()
    columns = {name: scenes.cloud_of(view).records[name].ravel() for name in ("x", "y", "z", "rgb")}
    fields = message_fields(Cloud.of(columns | {"label": view.label, "instance": view.instance}))
    with writing_bag(path) as bag:
        for stamp in range(SECOND, 5 * SECOND, SECOND):
            bag.write("/tf", TRANSFORMS, stamp, builders.transforms(stamp, [("map", "eye", scenes.POSE)]))
            bag.write("/truth", topics.TYPES["detections"], stamp, detections(stamp, "map", scenes.FURNITURE))
            bag.write("/points", CLOUD, stamp + 1, fields | {"header": builders.header(stamp, "eye")})
            if live and stamp != 2 * SECOND:
                bag.write(
                    "/sphere_rpn/detections",
                    topics.TYPES["detections"],
                    stamp + 40_000_001,
                    detections(stamp, "map", scenes.FURNITURE[:2]),
                )
    return path


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_lounge(tmp_path_factory.mktemp("bag"))


def scores(cli, *arguments):
    status, out, err = cli("evaluate", *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("truth", [[], ["--truth", "truth"]], ids=["fields", "topic"])
def test_truth_in_the_bag(cli, bag, truth):
    figures = scores(cli, bag, bag, *truth)
    assert figures["classes"]["chair"] == {"objects": 16, "recall": 100, "precision": 100, "AP": 100}
    assert (figures["frames"], figures["F1"], figures["id_switches"], figures["duplicates"]) == (8, 100, 0, 0)


@pytest.mark.parametrize(
    "saved",
    [
        TRUTH.encode(),
        TRUTH.upper().encode(),
        TRUTH.replace("\n", "\r\n").encode("utf-8-sig"),
        TRUTH.encode("utf-16"),
        TRUTH.replace("other_furniture", "Other Furniture").replace("objects:\n", "").encode(),
    ],
)
def test_a_truth_file_however_it_was_saved(cli, bag, tmp_path, saved):
    (tmp_path / "truth.yaml").write_bytes(saved)
    figures = scores(cli, bag, "--truth", tmp_path / "truth.yaml")
    assert (figures["mean"], figures["F1"]) == ({"recall": 66.67, "precision": 100, "AP": 66.67}, 85.71)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sofa", "sofas", "object 3: unknown class 'sofas'; the nearest known one is 'sofa'"),
        ("2.7, 1.7", "2,7, 1,7", "decimal points"),
        ("position", "positon", "unknown key"),
    ],
)
def test_mistakes_in_a_truth_file_are_named(cli, bag, tmp_path, old, new, cause):
    (tmp_path / "truth.yaml").write_text(TRUTH.replace(old, new))
    status, _, err = cli("evaluate", bag, "--truth", tmp_path / "truth.yaml")
    assert (status, cause in err) == (2, True)


def test_a_live_nodes_recording_and_the_exit_status(cli, tmp_path):
    arguments = write_lounge(tmp_path / "live", live=True), "--truth", "/truth"
    figures = scores(cli, *arguments, "--out", tmp_path / "out")
    assert (figures["delay_ms"], figures["dropped_frames"], figures["F1"]) == (40, 1, 80)
    assert [
        cli("evaluate", *arguments, "--require", least)[0] for least in ("f1=80", "F1=81", "recall=51", "joy=1")
    ] == [0, 1, 1, 2]


def test_a_live_recording_of_depth_images_has_delays_and_dropped_frames(cli, tmp_path):
    with writing_bag(tmp_path / "live") as bag:
        for stamp in range(SECOND, 5 * SECOND, SECOND):
            found = detections(stamp, "map", scenes.FURNITURE)
            image = {"header": builders.header(stamp, "eye")}
            bag.write(
                "/camera/depth/image_raw/compressedDepth", "sensor_msgs/msg/CompressedImage", stamp + 10**7, image
            )
            bag.write("/truth", topics.TYPES["detections"], stamp + 10**7, found)
            if stamp != SECOND:
                bag.write("/sphere_rpn/detections", topics.TYPES["detections"], stamp + 4 * 10**7, found)
    figures = scores(cli, tmp_path / "live", "--truth", "/truth")
    assert (figures["delay_ms"], figures["dropped_frames"]) == (30, 1)


def test_duplicates_switches_and_optional_objects():
    def chair(x, *rest, **more):
        return Annotation("chair", np.array([x, 0, 0]), *rest, **more)

    places, truth = PlaceScores(0.5), [chair(0, "a"), chair(5, "b", optional=True), chair(9, "c")]
    places.add(truth, [chair(0.1, "1", 0.9), chair(0.2, "2", 0.8), chair(5, "3", 0.7), chair(7, "4", 0.6)])
    for name in "1121":
        places.follow_ids(truth, [chair(0, name)])
    figures = places.figures()
    assert figures["classes"]["chair"] == {"objects": 2, "recall": 50, "precision": 33.33, "AP": 50}
    assert (figures["duplicates"], figures["id_switches"], figures["position_error_m"]) == (1, 2, 0.1)


def test_each_objects_outcome():
    def at(label, x, score=1.0, **more):
        return Annotation(label, np.array([x, 0, 0]), score=score, **more)

    truth = [at("chair", 0), at("sofa", 2), at("desk", 4), at("bed", 6, optional=True), at("door", 8, optional=True)]
    found = [at("chair", 0.1, 0.9), at("chair", 0.2, 0.8), at("table", 4.3, 0.7), at("sink", 4.1, 0.6), at("bed", 6)]
    got = [(kind, true and true.label, guess and guess.score) for kind, true, guess, _ in outcomes(truth, found, 0.5)]
    assert set(got) == {
        ("found", "chair", 0.9),
        ("duplicate", None, 0.8),
        ("misnamed", "desk", 0.7),
        ("false", None, 0.6),
        ("missed", "sofa", None),
        ("optional", "bed", 1),
        ("optional", "door", None),
    }
    assert len(got) == 7


def test_the_json_names_what_was_scored_and_each_object(cli, bag, tmp_path):
    (truth := tmp_path / "truth.yaml").write_text(TRUTH.replace("class: sofa", "name: by the wall, class: bed"))
    figures = scores(cli, bag, "--truth", truth, "--distance", 0.6)
    assert (figures["bags"], figures["truth"], figures["distance_m"]) == ([str(bag)], str(truth), 0.6)
    assert (figures["pooled_recall"], figures["pooled_precision"], figures["mean"]["recall"]) == (50, 66.67, 33.33)
    missed, misnamed, *found = figures["objects"]
    assert (missed["outcome"], missed["truth"]["position"], missed["detection"]) == ("missed", [9, 9], None)
    assert (misnamed["truth"]["name"], misnamed["detection"]["label"]) == ("by the wall", "sofa")
    assert [(entry["outcome"], entry["frame_id"]) for entry in found] == [("found", "map")] * 2


def test_objects_of_single_frames_are_listed_once_in_the_fixed_frame(cli, bag):
    entries = scores(cli, bag)["objects"]
    assert [entry["frames"] for entry in entries] == [{"found": 4}] * 3
    listed = [(entry["truth"]["label"], np.array(entry["truth"]["position"][:2])) for entry in entries]
    scenes.assert_same(listed, scenes.FURNITURE, within=0.5)  # the truth is the middle of the part that shows


def test_a_generated_tour_scores_against_its_own_truth(cli, tmp_path):
    assert cli("generate", tmp_path / "tour", "--bag", "--frames", 24)[0] == 0
    assert scores(cli, tmp_path / "tour", "--truth", tmp_path / "tour" / "truth.yaml")["F1"] > 60
