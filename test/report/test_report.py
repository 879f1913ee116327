import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import scenes

from sphere_rpn_core.report.drawing import Drawing
from sphere_rpn_core.report.page import Page
from sphere_rpn_core.report.picture import draw

NAME = "</script><b id=injected>$\\frac$ <a href='x'>dock</a>"


def test_the_report_draws_offline_and_names_stay_text(detector, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("no chromium")
    sample = scenes.view()[np.arange(0, len(scenes.view()), 3)]
    drawing = Drawing.of_detections(NAME, sample.xyz, detector.detect(sample.xyz, sample.rgb), detector.classes)
    drawing.objects[0] = drawing.objects[0]._replace(label=NAME)
    draw(drawing, tmp_path / "picture.png")
    page = Page(NAME)
    page.drawing(drawing)
    page.curves("Curves", {NAME: ([0, 1], [1, 2])}, "x", "y")
    page.write(tmp_path / "report.html")
    flags = "--headless --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    flags += " --enable-unsafe-swiftshader --virtual-time-budget=5000 --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    words = [*flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *words, f"--user-data-dir={tmp_path}/profile", (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    body = re.sub(r"<script.*?</script>", "", dom.partition("</head>")[2], flags=re.DOTALL)
    assert body.count("js-plotly-plot") == 3
    assert "<canvas" in body
    assert not re.search(r"<b id|<a [^>]*href=\"x\"", body)
    assert len(re.findall(r">&lt;/script&gt;&lt;b id=injected&gt;", body)) == 4  # title, floor plan, table, legend
