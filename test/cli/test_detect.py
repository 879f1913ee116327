import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import laspy
import numpy as np
import pytest
import scenes
from PIL import Image
from plyfile import PlyData, PlyElement
from pypcd4 import Encoding, PointCloud

from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.formats import read_cloud, write_ply
from sphere_rpn_core.sensors.image_files import read_view


@cache
def room():
    return scenes.scan().thinned(0.03)


def write_any(path, form, scale=1):
    sample = room()
    records = Cloud.of(
        point_columns(sample.xyz * scale, sample.rgb) | {"intensity": np.arange(len(sample), dtype="f4")}
    ).records[0]
    if path.suffix.lower() == ".ply":
        ply = PlyData([PlyElement.describe(records, "vertex")], form == "ascii", ">" if form == "big" else "=")
        if form == "ascii":  # plyfile would take seconds over it
            np.savetxt(path, records, "%.9g", header=ply.header, comments="")
        else:
            ply.write(path)
    elif path.suffix == ".pcd":
        columns = [*sample.xyz.T, PointCloud.encode_rgb(sample.rgb).view(np.uint32)]
        PointCloud.from_points(columns, ("x", "y", "z", "rgb"), [np.float32] * 3 + [np.uint32]).save(
            path, Encoding(form)
        )
    else:
        las = laspy.create(point_format=3)
        las.header.scales = [0.0001] * 3
        las.x, las.y, las.z = sample.xyz.T
        las.red, las.green, las.blue = sample.rgb.T.astype(np.uint16) * 257
        las.write(path)
    return path


def printed(out):
    return [(o["label"], np.array(o["center"])) for o in json.loads(out)["objects"]]


FORMS = [
    ("a.ply", "binary"),
    ("A.PLY", "big"),
    ("a.ply", "ascii"),
    ("a.pcd", "binary"),
    ("a.pcd", "binary_compressed"),
    ("a.pcd", "ascii"),
    ("a.las", ""),
    ("a.laz", ""),
]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_every_format_gives_the_same_and_names_a_cut(cli, detector, tmp_path, name, form):
    path = write_any(tmp_path / name, form)
    status, out, _ = cli("detect", path, "--json")
    assert status == 0
    assert list(json.loads(out)["objects"][0]) == ["label", "score", "center", "radius", "box", "front", "points"]
    assert np.array_equal(read_cloud(path).rgb, room().rgb)
    scenes.assert_same(printed(out), scenes.places(detector.detect(room().xyz, room().rgb).objects))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    status, out, err = cli("detect", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "cut short" in err or "damaged" in err


@pytest.mark.parametrize("name", ["a.ply", "a.pcd"])
@pytest.mark.parametrize(
    "edit",
    [lambda text: text.replace(b"\n", b"\r\n"), lambda text: text.replace(b" ", b"  ") + b"\n\n"],
    ids=["CRLF", "blanks"],
)
def test_text_files_as_editors_save_them(tmp_path, name, edit):
    path = write_any(tmp_path / name, "ascii")
    clean = read_cloud(path)
    path.write_bytes(edit(path.read_bytes()))
    assert np.array_equal(read_cloud(path).xyz, clean.xyz)


def test_millimeters_are_named_and_then_give_the_same(cli, tmp_path):
    path = write_any(tmp_path / "mm.ply", "binary", 1000)
    status, _, err = cli("detect", path)
    assert (status, "millimetres" in err, "--unit" in err) == (2, True, True)
    expected = printed(cli("detect", write_any(tmp_path / "m.ply", "binary"), "--json")[1])
    scenes.assert_same(printed(cli("detect", path, "--unit", "mm", "--json")[1]), expected)


def test_outputs_keep_the_inputs_order_and_fields_and_are_not_overwritten(cli, tmp_path):
    path, out = write_any(tmp_path / "<b>$x_$.ply", "binary"), tmp_path / "out"
    assert cli("detect", path, "--out", out)[0] == 0
    before, after = read_cloud(path).records, read_cloud(out / f"{path.stem}.labeled.ply").records
    assert after.dtype.names == (*before.dtype.names, "label", "instance")
    assert all(np.array_equal(before[name], after[name]) for name in before.dtype.names)
    listed = json.loads((out / f"{path.stem}.json").read_text())["objects"]
    assert [o["points"] for o in listed] == np.bincount(after["instance"][0] + 1)[1:].tolist()
    assert (out / f"{path.stem}.png").read_bytes().startswith(b"\x89PNG")
    assert "<h1>&lt;b&gt;$x_$.ply</h1>" in (out / f"{path.stem}.html").read_text()
    status, _, err = cli("detect", path, "--out", out)
    assert (status, "--overwrite" in err) == (2, True)
    assert cli("detect", path, "--out", out, "--overwrite")[0] == 0


def test_every_input_gets_outputs_of_its_own(cli, tmp_path):
    names = ["a/scan.ply", "b/scan.ply", "b/scan_1.ply", "c/Scan.ply", os.fsdecode(b"b\xfcro.ply")]
    for count, name in enumerate(names, 1):
        write_ply(tmp_path / name, Cloud.of(point_columns(np.ones((count, 3), "f4"), None)))
    status, out, _ = cli("detect", *(tmp_path / name for name in names), "--out", tmp_path / "out")
    assert (status, "b\\udcfcro.ply" in out) == (0, True)
    assert sorted(len(read_cloud(path)) for path in (tmp_path / "out").glob("*.ply")) == [1, 2, 3, 4, 5]
    assert len(list((tmp_path / "out").glob("*.html"))) == 5


FOCAL = float(1 / np.diff(scenes.CAMERA.rays()[:2, 0])[0])
MATRIX = [FOCAL, 0, 119.5, 0, FOCAL, 89.5, 0, 0, 1]
INTRINSICS = {
    "matrix.txt": f"{FOCAL} 0 119.5\n0 {FOCAL} 89.5\n0 0 1\n",
    "realsense.json": json.dumps({"fx": FOCAL, "fy": FOCAL, "ppx": 119.5, "ppy": 89.5}),
    "open3d.json": json.dumps({"intrinsic_matrix": np.reshape(MATRIX, (3, 3)).T.ravel().tolist()}, indent="\t"),
    "echo.yaml": f"height: 180\nwidth: 240\nd: []\nK: {MATRIX}\n---\n",
    "larger.yaml": f"image_width: 480\nimage_height: 360\ncamera_matrix: {{data: {[2 * value for value in MATRIX]}}}",
}


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    depth = np.nan_to_num(scenes.view().xyz[:, 2]).reshape(180, 240)
    Image.fromarray((1000 * depth).round().astype(np.uint16)).save("depth.png")
    Image.fromarray((5000 * depth).round().astype(np.uint16)).save("tum.png")
    Image.fromarray(depth.astype(np.float32)).save("meters.tiff")
    Image.fromarray(scenes.view().rgb.reshape(180, 240, 3)).save("color.png")


@pytest.mark.parametrize(
    ("depth", "unit", "name"),
    [*(("depth.png", None, name) for name in INTRINSICS), ("tum.png", 0.0002, ""), ("meters.tiff", None, "")],
)
def test_a_depth_image_gives_its_cameras_points(images, depth, unit, name):
    if name:
        Path(name).write_text(INTRINSICS[name])
    cloud, _ = read_view(Path(depth), Path("color.png"), name or f"{FOCAL}, {FOCAL}, 119.5, 89.5", unit)
    assert np.allclose(cloud.xyz, scenes.view().xyz, atol=0.001, equal_nan=True)
    assert np.array_equal(cloud.rgb, scenes.view().rgb)


def test_a_depth_image_from_the_command_line(cli, detector, images):
    options = "--color", "color.png", "--intrinsics", f"{FOCAL},{FOCAL},119.5,89.5"
    status, out, _ = cli("detect", "depth.png", *options, "--json", "--out", "out")
    assert (status, Image.open("out/depth.overlay.png").size) == (0, (640, 480))
    scenes.assert_same(printed(out), scenes.places(detector.detect(scenes.view().xyz, scenes.view().rgb).objects))
    for arguments, cause in (
        (["depth.png"], "needs --intrinsics"),
        (["depth.png", "--intrinsics", "525,525"], "--intrinsics takes"),
        (["depth.png", "--intrinsics", "525,525,319.5,239.5"], "for another size"),
        (["color.png", *options], "without distances"),
        (["depth.png", *options, "--out", ".", "--overwrite"], "is an input"),
    ):
        status, _, err = cli("detect", *arguments)
        assert (status, cause in err) == (2, True), err


def test_one_bad_file_in_a_folder_costs_only_itself(cli, tmp_path):
    (tmp_path / "a.pcd").write_text("hello")
    write_any(tmp_path / "b.ply", "binary")
    write_ply(tmp_path / "c.ply", Cloud.of(point_columns(np.empty((0, 3), "f4"), None)))
    status, out, err = cli("detect", tmp_path, "--json")
    assert (status, [len(json.loads(line)["objects"]) for line in out.splitlines()]) == (2, [3, 0])
    assert "a.pcd has no PCD header" in err


@pytest.mark.parametrize("points", [10**9, 10**8])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex {0}\nproperty float x\nend_header\n"),
        ("a.pcd", "FIELDS x\nSIZE 4\nTYPE F\nCOUNT 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA binary\n"),
    ],
)
def test_a_header_that_promises_too_much_is_refused(cli, tmp_path, name, header, points):
    (tmp_path / name).write_text(header.format(points))
    status, _, err = cli("detect", tmp_path / name)
    assert (status, f"{points:,} points" in err) == (2, True)


@pytest.mark.parametrize(
    ("name", "shape", "has_color"),
    [
        ("capture0001.pcd", (480, 640), False),
        ("frag_115.ply", (1, 64365), True),
        ("min_cut_segmentation_tutorial.pcd", (1, 9311), False),
        ("object_template_0.pcd", (1, 1397), False),
        ("office1.pcd", (480, 640), True),
        ("room_scan1.pcd", (1, 112586), False),
        ("table_scene_mug_stereo_textured.pcd", (480, 640), True),
    ],
)
def test_real_files_are_read_whole(shared, name, shape, has_color):
    cloud = read_cloud(shared / name)
    assert (cloud.records.shape, cloud.rgb is not None) == (shape, has_color)
    assert 0.05 < np.ptp(cloud.xyz[np.isfinite(cloud.xyz).all(1)], axis=0).max() < 60


def test_the_chairs_of_a_real_file_are_found(cli, shared):
    status, out, _ = cli("detect", shared / "tum_office.pcd", "--json")
    assert status == 0
    chairs = [found for found in printed(out) if found[0] == "chair"]
    scenes.assert_same(chairs, [("chair", np.array([-0.65, 0.35, 1.78])), ("chair", np.array([0.58, 0.17, 2.03]))], 0.5)


def test_help_loads_nothing_slow():
    code = """
import sys
from sphere_rpn_core.cli.main import main
try: main(['detect', '--help'])
finally: print(sorted({'torch', 'numba', 'numpy'} & set(sys.modules)))"""
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "examples:" in out
    assert out.endswith("[]\n")


@pytest.mark.parametrize(("at", "cause"), [(100, "more records than the file holds"), (105, "its header promises")])
def test_a_las_header_that_counts_billions_of_records_or_bytes_is_refused(cli, tmp_path, at, cause):
    data = write_any(path := tmp_path / "a.las", "").read_bytes()
    path.write_bytes(data[:at] + b"\xff" * 4 + data[at + 4 :])
    assert cause in cli("detect", path)[2]


def test_a_pcd_header_with_a_billion_fields_is_refused(cli, tmp_path):
    (tmp_path / "a.pcd").write_text("FIELDS x\nSIZE 4\nTYPE F\nCOUNT 1000000000\nWIDTH 1\nPOINTS 1\nDATA ascii\n1")
    assert "values a point" in cli("detect", tmp_path / "a.pcd")[2]
