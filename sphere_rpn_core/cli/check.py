"""Prepare, verify and time this computer, before deployment.

It fetches the image model, compiles the kernels, and probes the engines to settle which one "auto" takes. The exit
status is 1 if a check failed.

examples:
  sphere-rpn check
  sphere-rpn check --json --image-model none
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ..util.runtime import tune_process
from .options import add_engine_options, add_image_model_option, number

_LINE = "{:<24}  {:<7}  {:>7}  {:>8}  {}"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, help="a weights file (default: the shipped one)")
    add_image_model_option(parser)
    add_engine_options(parser)
    parser.add_argument("--passes", type=number(int, 1), default=1000, help="from a worker thread (default: 1000)")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> int:
    from ..model.weights import SHIPPED
    from ..selftest.check import Check

    tune_process(options.threads)
    weights = options.weights.expanduser() if options.weights else SHIPPED
    check = Check(weights, options.device, options.engine, options.image_model, options.passes)
    if not options.json:
        print(_LINE.format("check", "result", "seconds", "frame ms", "detail"), flush=True)
    rows = []
    for row in check.rows():
        rows.append(row)
        if not options.json:
            frame_ms = "" if row.frame_ms is None else f"{row.frame_ms:.1f}"
            print(_LINE.format(row.check, row.result, f"{row.seconds:.1f}", frame_ms, row.detail), flush=True)
    passed = all(row.result != "failed" for row in rows)
    if options.json:
        print(json.dumps({"passed": passed, "checks": [asdict(row) for row in rows]}))
    return 0 if passed else 1
