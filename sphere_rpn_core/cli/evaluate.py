"""Score the detector on a labelled dataset, or on bags with ground truth.

examples:
  sphere-rpn evaluate held_out_rooms --out scores
  sphere-rpn evaluate scannet --weights runs/paper/weights.safetensors --out scores --submission
  sphere-rpn evaluate my_recording --truth objects.yaml --require F1=80
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..report.scores import as_text
from ..util.files import atomic_write, refuse_to_overwrite
from .bag_options import add_bag_options, settings_of, source_of
from .options import add_detector_options, add_overwrite_option, load_detector, number

if TYPE_CHECKING:
    from ..report.drawing import Drawing
    from ..util.distributed import ProcessGroup


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="DATASET|BAG", help="one dataset, or any number of bags"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, not a table")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the scores there, with plots or a report")
    parser.add_argument(
        "--require", action="append", default=[], metavar="NAME=MIN", help="exit with 1 if a score is lower"
    )
    parser.add_argument("--split", default="val", choices=("train", "val", "test"), help="of ScanNet")
    parser.add_argument("--submission", action="store_true", help="write the files for ScanNet's benchmark to --out")
    parser.add_argument(
        "--truth", metavar="FILE|TOPIC", help="a YAML list or a Detection3DArray topic (default: the clouds' fields)"
    )
    parser.add_argument(
        "--distance", type=number(float, 0.001), default=0.5, help="metres within which an object is found"
    )
    parser.add_argument("--rerun", action="store_true", help="ignore a live node's detections in the bag")
    add_bag_options(parser)
    add_detector_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from ..data.open import is_dataset
    from ..util.distributed import process_group

    required = _requirements(options.require)
    if options.submission and not options.out:
        raise InputError("--submission needs --out")
    if options.out:
        refuse_to_overwrite(options.out, options.overwrite)
    with process_group() as group:
        group.gather(None)  # nobody writes before all have looked at --out
        figures, plans = (_dataset(options, group), {}) if is_dataset(options.inputs[0]) else _bags(options, group)
    if group.rank:
        return 0
    if options.out:
        _write(options.out, figures, plans)
    print(json.dumps(figures) if options.json else as_text(figures))
    return _check(required, figures["mean"] | figures)


def _dataset(options: Namespace, group: "ProcessGroup") -> dict[str, Any]:
    from ..data.open import open_dataset
    from ..evaluation.datasets import evaluate_dataset

    if len(options.inputs) > 1:
        raise InputError("datasets are evaluated one at a time")
    dataset = open_dataset(options.inputs[0], options.split)
    submission = options.out / "submission" if options.submission else None
    return {"dataset": str(options.inputs[0])} | evaluate_dataset(load_detector(options), dataset, group, submission)


def _bags(options: Namespace, group: "ProcessGroup") -> tuple[dict[str, Any], dict[str, "Drawing"]]:
    """The figures, and each bag's plan."""
    from ..bags.reader import Bag, bag_path
    from ..evaluation.bags import BagScores, Evaluator, recorded_detections, score_recorded, score_replayed
    from ..evaluation.places import PlaceScores
    from ..pipeline.pipeline import Pipeline

    settings = settings_of(options)
    detector = load_detector(options)
    mine = []
    for path in options.inputs[group.rank :: group.size]:
        bag = Bag(path)
        pipeline = Pipeline(detector, settings)
        evaluator = Evaluator(bag, options.truth, pipeline, options.distance)
        live = None if options.rerun else recorded_detections(bag)
        if live:
            bag.notes.append(f"scored the recorded {live}; --rerun runs the detector instead")
            mine.append(score_recorded(bag, live, pipeline, evaluator))
        else:
            mine.append(score_replayed(bag, source_of(bag, options), pipeline, evaluator))
        for note in bag.notes:
            print(note, file=sys.stderr)
    total = BagScores(PlaceScores(options.distance))
    for part in group.gather(mine):
        for scores in part:
            total.absorb(scores)
    subject = {
        "bags": [str(bag_path(path)) for path in options.inputs],
        "truth": options.truth or "the clouds' fields label and instance",
        "distance_m": options.distance,
    }
    return subject | total.figures(), total.plans


def _requirements(typed: list[str]) -> dict[str, float]:
    try:
        return {name.strip().lower(): float(least) for name, _, least in (item.partition("=") for item in typed)}
    except ValueError as error:
        raise InputError(f"--require takes a name and a percentage, such as AP=50, not {', '.join(typed)}") from error


def _check(required: dict[str, float], figures: dict[str, Any]) -> int:
    scores = {name.lower(): figures[name] or 0 for name in (*figures["mean"], "F1") if name in figures}
    if unknown := required.keys() - scores.keys():
        raise InputError(f"--require knows {', '.join(scores)} here, not {min(unknown)}")
    missed = [name for name, least in required.items() if not scores[name] >= least]
    for name in missed:
        print(f"{name} is {scores[name]}, below {required[name]}", file=sys.stderr)
    return int(bool(missed))


def _write(out: Path, figures: dict[str, Any], plans: dict[str, "Drawing"]) -> None:
    from ..evaluation.robustness import kept_by_error
    from ..report.plots import plot
    from ..report.score_page import recall_curves, write_score_page

    with atomic_write(out / "scores.json") as partial:
        partial.write_text(json.dumps(figures, indent=1))
    if "recall_by_proposals" in figures:
        plot(out / "recall.png", "recall (%)", {"proposals": recall_curves(figures)})
        plot(out / "sphere_and_box.png", "points kept (%)", kept_by_error())
    write_score_page(out / "report.html", figures, plans)
