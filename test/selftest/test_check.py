import json
import os
import subprocess
import sys

from sphere_rpn_core.cli.main import _EXTRAS

WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({[name for name in _EXTRAS if name != "PIL"]}))
from sphere_rpn_core.cli.main import main
sys.exit(main())
"""


def test_check_needs_no_extra_and_a_failed_row_stops_no_other(tmp_path):
    arguments = ["check", "--json", "--passes", "4", "--device", "cpu", "--image-model", tmp_path / "missing"]
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, *arguments],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1, run.stderr
    report = json.loads(run.stdout)
    rows = {row["check"]: row for row in report["checks"]}
    assert not report["passed"]
    assert {name: row["result"] for name, row in rows.items()} == {
        "computer": "ok",
        "image model": "failed",
        "probe numba on cpu": "ok",
        "engine": "ok",
        "kernels": "ok",
        "frame, points alone": "ok",
        "frame, with picture": "skipped",
        "worker thread": "ok",
        "load and free": "ok",
        "training": "ok",
    }, rows
    assert "chair" in rows["frame, points alone"]["detail"]  # or the probes would compare empty lists
    (verdict,) = tmp_path.glob("sphere_rpn/engines/numba-*.json")
    assert json.loads(verdict.read_text())["milliseconds"] == rows["probe numba on cpu"]["frame_ms"]
