"""The three reports in a real browser, as wide as a desktop and as narrow as a phone."""

import io
import json
import shutil
from contextlib import redirect_stdout

import numpy as np
import pytest
import scenes
from playwright.sync_api import expect, sync_playwright

from sphere_rpn_core.bags.reader import CLOUD, TRANSFORMS
from sphere_rpn_core.bags.writer import writing_bag
from sphere_rpn_core.classes import CLASSES, color_of
from sphere_rpn_core.cli.main import main
from sphere_rpn_core.cloud.formats import write_ply
from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.geometry.boxes import Box
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.messages import builders
from sphere_rpn_core.report.drawing import Drawing, DrawnObject
from sphere_rpn_core.report.page import Page
from sphere_rpn_core.report.picture import draw
from sphere_rpn_core.util.time import SECOND

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 700}
PATIENCE = 300_000  # milliseconds; without a GPU, the 3D view is slow
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]
NAME = "</script><b id=injected>$\\frac$ <a href='x'>dock</a>"
TRUTH = [
    {"class": "chair", "position": [2.7, 1.7], "name": NAME},
    {"class": "bed", "position": [4.4, 2.5]},
    {"class": "table", "position": [1.0, 4.0]},
]
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("p, li, td, th, text, figcaption")]
    .map(element => parseFloat(getComputedStyle(element).fontSize))) * visualViewport.scale"""
NAMES_ARE_FREE = """[...document.querySelectorAll("section .plot")].every(plot => {
    const area = plot.getBoundingClientRect(), drawn = plot.querySelector(".main-svg").getBoundingClientRect();
    const names = [...plot.querySelectorAll("rect.bg")].map(name => name.getBoundingClientRect());
    const apart = (a, b) => a === b || a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top;
    const inside = a => a.left > area.left && a.right < area.right && a.top > area.top && a.bottom < area.bottom;
    return Math.abs(drawn.width - area.width) < 4 && names.every(a => inside(a) && names.every(b => apart(a, b)));
})"""


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("no chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def opened(browser):
    """Opens a report, and fails the test if the page asks for anything or has an error."""
    context = browser.new_context(viewport=DESKTOP, is_mobile=True, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE)
    expect.set_options(PATIENCE)
    faults = []

    def open_report(path):
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or faults.append(request))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn")
        buttons = page.eval_on_selector_all(".modebar-btn", "all => all.map(button => button.dataset.title)")
        assert all(title.startswith(("Download", "Zoom", "Reset")) for title in buttons)
        assert page.locator("a[href], #injected").count() == 0
        return page

    yield open_report
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Of a camera that drives sideways past the lounge. Its third cloud is damaged."""
    root = tmp_path_factory.mktemp("reports")
    write_ply(root / "view.ply", scenes.cloud_of(scenes.view()))
    with writing_bag(root / "drive") as bag:
        for step in range(5):
            stamp = (step + 1) * SECOND
            pose = planar_pose(y=0.2 * step) @ scenes.POSE
            fields = message_fields(scenes.cloud_of(scenes.look(scenes.lounge(), pose)))
            fields |= {"point_step": 3} if step == 2 else {}
            bag.write("/tf", TRANSFORMS, stamp, builders.transforms(stamp, [("odom", "camera", pose)]))
            bag.write("/points", CLOUD, stamp + 1, fields | {"header": builders.header(stamp, "camera")})
    (root / "truth.yaml").write_text(json.dumps(TRUTH))
    for command, name, *options in (
        ("detect", "view.ply"),
        ("replay", "drive"),
        ("evaluate", "drive", "--truth", str(root / "truth.yaml")),
    ):
        with redirect_stdout(io.StringIO()) as printed:
            assert main([command, str(root / name), *options, "--out", str(root / command)]) == 0
        (root / command / "printed.txt").write_text(printed.getvalue())
    return root


def assert_usable(page, names):
    """At both widths the page fits and every name can be read. Rows and names lead to each other."""
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        page.wait_for_function(NAMES_ARE_FREE, polling=100)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert page.evaluate(SMALLEST_TEXT) >= 12
    rows = page.locator("section tbody tr")
    plots = page.locator("section .plot").all()
    rows.nth(1).click()
    for plot in plots:
        expect(plot.locator(".annotation-text")).to_have_text(names)
        expect(plot.locator("rect.bg").nth(1)).to_have_css("fill", "rgb(255, 229, 102)")
    plots[-1].locator(".annotation-text-g").first.click()
    expect(rows.first).to_have_class("chosen")
    expect(plots[0].locator("rect.bg").nth(1)).to_have_css("fill", "rgb(255, 255, 255)")


def rows_of(page):
    return [row.split() for row in page.locator("section tr").all_inner_texts()]


def test_the_detect_report(opened, results):
    page = opened(results / "detect" / "view.html")
    rows = rows_of(page)
    assert rows == [line.split() for line in (results / "detect" / "printed.txt").read_text().splitlines()]
    assert {"chair", "sofa", "wall", "floor"} <= set(page.locator(".legend li").all_inner_texts())
    assert page.locator("canvas").count() > 0
    assert page.locator("figure img").evaluate("image => image.naturalWidth") == 640
    assert_usable(page, [" ".join(row[:2]) for row in rows[1:]])


def test_the_replay_report(opened, results):
    page = opened(results / "replay" / "report.html")
    assert "ran on 4 of 5 frames.\n1 of 5 frames was refused: field 'x' ends" in page.inner_text("body")
    path = page.locator(".room").last.evaluate("plot => plot.calcdata.find(row => row[0].trace.name == 'path')")
    assert [(point["x"], point["y"]) for point in path] == [pytest.approx((0.5, y)) for y in (2.5, 2.7, 3.1, 3.3)]
    names = [" ".join(row[:2]) for row in rows_of(page)[1:]]
    assert [caption.partition(",")[0] for caption in page.locator("figcaption").all_inner_texts()] == names
    assert min(page.eval_on_selector_all("figure img", "all => all.map(image => image.naturalWidth)")) >= 320
    assert_usable(page, names)


def test_the_evaluation_report(opened, results):
    page = opened(results / "evaluate" / "report.html")
    text = page.inner_text("body")
    for fact in (f"Bag: {results / 'drive'}", "truth.yaml", "within 0.5 m", "mean by class", "pooled", NAME):
        assert fact in text
    assert [row[1] for row in rows_of(page)[1:]] == ["missed", "misnamed", "false", "found"]
    assert_usable(page, ["1 table", "2 bed", "3 chair", "4 chair"])


def test_crowded_names_move_apart_and_stay_text(opened, tmp_path):
    boxes = [Box.upright(np.array([0.1 * index, 0, 0.4, 0.5, 0.5, 0.8, 0])) for index in range(10)]
    objects = [DrawnObject("<b>x</b>$y$", 1, box.center, box, str(index)) for index, box in enumerate(boxes)]
    floor = np.random.default_rng(0).uniform(-4, 4, (2000, 3)) * [1, 1, 0]
    drawing = Drawing.of(NAME, floor, np.zeros_like(floor, np.uint8), objects)
    draw(drawing, tmp_path / "picture.png")
    report = Page(NAME)
    report.drawing(drawing, NAME)
    report.curves(NAME, {NAME: ([0, 1], [1, 2])}, "x", "y")
    report.write(tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert page.title() == page.inner_text("h1") == page.locator(".legend li").last.inner_text() == NAME
    assert_usable(page, [drawn.name for drawn in objects])


def test_strays_do_not_shrink_the_room_and_the_view_opens_on_its_inside():
    sample = scenes.view().moved(scenes.POSE)
    palette = np.array([color_of(name) for name in CLASSES], np.uint8)
    seen = np.isfinite(sample.xyz).all(1)
    strays = np.random.default_rng(0).uniform(-15, 15, (seen.sum() // 20, 3))
    rgb = np.concatenate([palette[sample.label[seen]], np.zeros_like(strays, np.uint8)])
    drawing = Drawing.of("", np.concatenate([sample.xyz[seen], strays]), rgb, [])
    assert np.ptp(drawing.bounds, axis=0).max() < 7
    assert drawing.ahead @ scenes.POSE[:2, 2] > 0.8
