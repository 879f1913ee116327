"""Files as programs really write them, each against the points that it holds."""

import struct

import laspy
import lzf
import numpy as np
import pye57
import pyproj
import pytest
import trimesh
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.spatial import KDTree

from sphere_rpn_core.cloud.cloud import Cloud, point_columns, with_labels
from sphere_rpn_core.cloud.formats import read_cloud, write_ply
from sphere_rpn_core.errors import InputError

RNG = np.random.default_rng(0)
XYZ = RNG.uniform(-3, 3, (50, 3)).round(3)
RGB = RNG.integers(256, size=(50, 3), dtype=np.uint8)
NORMALS = XYZ / np.linalg.norm(XYZ, axis=1, keepdims=True)
INTENSITY = RNG.integers(256, size=50)
US_FOOT = 1200 / 3937


def assert_holds_the_points(path, rgb=RGB):
    cloud = read_cloud(path)
    assert cloud.xyz == pytest.approx(XYZ, abs=2e-4)
    assert np.array_equal(cloud.rgb, rgb)
    return cloud


def labeled_copy(cloud, folder):
    """As another reader sees what `detect --out` writes."""
    write_ply(folder / "labeled.ply", with_labels(cloud, np.zeros(len(cloud), "i4"), np.arange(len(cloud), dtype="i4")))
    return PlyData.read(folder / "labeled.ply")["vertex"].data


def write_with_plyfile(path, columns, faces=None, **options):
    elements = [PlyElement.describe(Cloud.of(columns).records[0], "vertex")]
    if faces is not None:
        table = np.empty(len(faces), [("vertex_indices", object), ("quality", "f4")])
        table[:] = [(np.array(face), 1) for face in faces]
        elements.append(PlyElement.describe(table, "face"))
    PlyData(elements, **options).write(path)
    return path


HEADER_EDITS = {
    "UTF-8 comment": lambda header: header.replace(b"element", "comment 3:10 \u03bc\u03bc\nelement".encode()),
    "Latin-1 comment": lambda header: header.replace(b"element", b"comment B\xfcro \x85 end_header\nelement"),
    "trailing blanks": lambda header: header.replace(b"\n", b" \t\n"),
    "CRLF": lambda header: header.replace(b"\n", b"\r\n"),
    "CR": lambda header: header.replace(b"\n", b"\r"),
    "mixed line ends": lambda header: header.replace(b"\n", b"\r\n", 3),
    "empty lines": lambda header: header.replace(b"\nproperty", b"\n\nproperty"),
    "byte order mark": lambda header: b"\xef\xbb\xbf" + header,
    "sized types": lambda header: header.replace(b"double", b"float64").replace(b"uchar", b"uint8"),
    "no faces": lambda header: header.replace(b"end_", b"element face 0\nproperty list uchar int vertex_index\nend_"),
}


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("edit", HEADER_EDITS)
def test_ply_headers(tmp_path, edit, text):
    path = write_with_plyfile(tmp_path / "a.ply", point_columns(XYZ, RGB), text=text)
    header, end, data = path.read_bytes().partition(b"end_header\n")
    path.write_bytes(HEADER_EDITS[edit](header + end) + data)
    assert_holds_the_points(path)


@pytest.mark.parametrize("placeholder", [None, np.zeros_like(RGB)])
def test_a_gaussian_splat_has_its_colors(tmp_path, placeholder):
    harmonic = ((RGB + 0.2) / 255 - 0.5) * 2 * np.sqrt(np.pi)
    columns = point_columns(XYZ, placeholder) | {f"f_dc_{i}": harmonic[:, i].astype("f4") for i in range(3)}
    assert_holds_the_points(write_with_plyfile(tmp_path / "a.ply", columns))


# A square metre as a quad, and half of one as a triangle. Red rises with x.
CORNERS = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1], [0, 2, 1]], float)
CORNER_COLORS = (CORNERS * [200, 0, 50]).astype(np.uint8)
TRIANGLES = [[0, 1, 2], [0, 2, 3], [3, 2, 4]]


def assert_covers_the_faces(cloud, color_error=1):
    x, y, z = cloud.xyz.T
    assert np.abs(z - 1).max() < 0.001
    assert np.max([-x, -y, x - 1, x + y - 2]) < 0.001
    assert (y > 1).mean() == pytest.approx(1 / 3, abs=0.02)
    assert KDTree(cloud.xyz).query(np.c_[RNG.random((500, 2)), np.ones(500)])[0].max() < 0.025
    assert np.percentile(np.abs(cloud.rgb[:, 0] - 200 * x), 99) <= color_error


@pytest.mark.parametrize("options", [{}, {"text": True}, {"byte_order": ">"}])
@pytest.mark.parametrize("faces", [TRIANGLES, [[0, 1, 2, 3], [3, 2, 4]]])
def test_a_coarse_mesh_is_sampled_and_its_labeled_copy_has_its_vertices(tmp_path, faces, options):
    path = write_with_plyfile(tmp_path / "a.ply", point_columns(CORNERS, CORNER_COLORS), faces, **options)
    cloud = read_cloud(path)
    assert_covers_the_faces(cloud)
    assert np.array_equal(read_cloud(path).xyz, cloud.xyz)
    assert np.array_equal(read_cloud(path, sample_faces=False).xyz, CORNERS)
    assert labeled_copy(cloud, tmp_path)["y"].tolist() == CORNERS[:, 1].tolist()


def test_a_mesh_is_sampled_by_its_size_in_meters(tmp_path):
    path = write_with_plyfile(tmp_path / "a.ply", point_columns(1000 * CORNERS, CORNER_COLORS), TRIANGLES)
    assert_covers_the_faces(read_cloud(path, unit=0.001))
    assert len(read_cloud(path, unit=0.00001)) == len(CORNERS)


def test_a_face_without_its_vertex_is_named(tmp_path):
    with pytest.raises(InputError, match="names a vertex that does not exist"):
        read_cloud(write_with_plyfile(tmp_path / "a.ply", point_columns(CORNERS, None), [[0, 1, 5]]))


@pytest.mark.parametrize("textured", [False, True])
@pytest.mark.parametrize("name", ["a.obj", "a.glb", "draco.glb"])
def test_models_with_their_colors_and_their_parts_poses(tmp_path, name, textured):
    scene = trimesh.Scene()
    ramp = Image.fromarray(np.tile((np.linspace(0, 1, 200)[:, None] * [200, 0, 0]).astype(np.uint8), (8, 1, 1)))
    for faces, shift in ((TRIANGLES[:2], 5), (TRIANGLES[2:], -2)):
        part = trimesh.Trimesh(CORNERS - shift, faces, vertex_colors=CORNER_COLORS, process=False)
        if textured:
            part.visual = trimesh.visual.TextureVisuals(CORNERS[:, :2] * [0.99, 0.4], image=ramp)
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix([shift] * 3))
    scene.export(tmp_path / name, **({"extension_draco": True} if name == "draco.glb" else {}))
    cloud = read_cloud(tmp_path / name)
    assert_covers_the_faces(cloud, color_error=4)


@pytest.mark.parametrize("name", ["a.obj", "a.glb"])
def test_models_of_points_alone(tmp_path, name):
    trimesh.PointCloud(XYZ, RGB).export(tmp_path / name)
    assert_holds_the_points(tmp_path / name)


PACKED = RGB.astype("<u4") @ np.array([1 << 16, 1 << 8, 1], "<u4")


@pytest.mark.parametrize("version", [".5", "0.6", ".7"])
@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_of_any_version_with_padding_and_arrays(tmp_path, version, encoding):
    padding = 4 if encoding == "ascii" else 12_000
    lines = [f"# B\xfcro\nVERSION {version}", "FIELDS x y z _ rgb _ bins", "SIZE 4 4 4 1 4 1 4", "TYPE F F F U U U F"]
    lines += [f"COUNT 1 1 1 {padding} 1 3 2", "WIDTH 10", "HEIGHT 5", "POINTS 50", f"DATA {encoding}", ""]
    filled = [*XYZ.astype("<f4").T, PACKED, XYZ[:, :2].astype("<f4")]
    columns = [*filled[:3], np.zeros((50, padding), "u1"), filled[3], np.zeros((50, 3), "u1"), filled[4]]
    if encoding == "ascii":
        data = "".join(" ".join(f"{value:.10g}" for value in row) + "\n" for row in np.column_stack(columns)).encode()
    elif encoding == "binary":
        data = b"".join(column[row].tobytes() for row in range(50) for column in columns)
    else:
        plain = b"".join(column.tobytes() for column in filled)
        packed = lzf.compress(plain, 2 * len(plain))
        data = struct.pack("<II", len(packed), len(plain)) + packed
    (tmp_path / "a.pcd").write_bytes("\n".join(lines).encode("latin-1") + data)
    cloud = assert_holds_the_points(tmp_path / "a.pcd")
    assert cloud.records.shape == (5, 10)
    copy = labeled_copy(cloud, tmp_path)
    assert set(copy.dtype.names) == {*"xyz", "red", "green", "blue", "bins_0", "bins_1", "label", "instance"}
    assert np.array_equal(copy["bins_1"], copy["y"])


def geo_keys(values):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in values.items()]
    record.geo_keys_header.number_of_keys = len(values)
    return record


def wkt(name, version="WKT1_GDAL"):
    return WktCoordinateSystemVlr(pyproj.CRS(name).to_wkt(version))


def las_of(xyz):
    las = laspy.create(point_format=7, file_version="1.4")
    las.header.scales = [np.ptp(xyz[:, axis]) / 1e7 for axis in range(3)]
    las.x, las.y, las.z = xyz.T
    las.red, las.green, las.blue = RGB.T.astype(np.uint16) * 257
    return las


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize(
    ("record", "unit"),
    [
        (lambda: wkt("EPSG:2263"), [US_FOOT] * 3),
        (lambda: wkt("EPSG:2994", "WKT2_2019"), [0.3048] * 3),
        (lambda: wkt("EPSG:2991+6360"), [1, 1, US_FOOT]),
        (lambda: wkt("EPSG:2263+5703"), [US_FOOT, US_FOOT, 1]),
        (lambda: WktCoordinateSystemVlr('LOCAL_CS["site",LOCAL_DATUM["site",0],UNIT["foot",0.3048]]'), [0.3048] * 3),
        (lambda: WktCoordinateSystemVlr("unknown"), [1, 1, 1]),
        (lambda: wkt("EPSG:4326"), [1, 1, 1]),
        (lambda: geo_keys({3076: 9002}), [0.3048] * 3),
        (lambda: geo_keys({3072: 2263}), [US_FOOT] * 3),
        (lambda: geo_keys({3072: 32104, 3076: 9003, 4099: 9001}), [US_FOOT, US_FOOT, 1]),
        (lambda: geo_keys({3072: 2991, 4096: 6360}), [1, 1, US_FOOT]),
    ],
)
def test_las_in_the_units_that_it_declares(tmp_path, record, unit, extended):
    las = las_of(XYZ / unit)
    las.evlrs = laspy.vlrs.vlrlist.VLRList()
    (las.evlrs if extended else las.vlrs).append(record())
    las.write(tmp_path / "a.las")
    assert_holds_the_points(tmp_path / "a.las")
    assert read_cloud(tmp_path / "a.las", unit=1).xyz == pytest.approx(XYZ / unit, abs=1e-4)


def test_las_in_degrees_keeps_its_distances(tmp_path):
    longitude, latitude = pyproj.Proj(proj="aeqd", lat_0=48, lon_0=11)(XYZ[:, 0], XYZ[:, 1], inverse=True)
    las = las_of(XYZ)
    las.header.scales, las.header.offsets = [1e-9, 1e-9, 1e-4], [11, 48, 0]
    las.points.scales, las.points.offsets = las.header.scales, las.header.offsets
    las.x, las.y, las.z = longitude, latitude, XYZ[:, 2]
    las.vlrs.append(wkt("EPSG:4326"))
    las.write(tmp_path / "a.las")
    xyz = read_cloud(tmp_path / "a.las").xyz
    assert xyz - xyz.mean(0) == pytest.approx(XYZ - XYZ.mean(0), abs=0.015)


def test_las_extra_bytes_of_any_kind_reach_the_labeled_copy(tmp_path):
    las = las_of(XYZ)
    for name, kind in (("normal", "3f4"), ("pulse width", "u2"), ("time", "u8")):
        las.add_extra_dim(laspy.ExtraBytesParams(name, kind))
    las["normal"], las["pulse width"], las["time"] = NORMALS, INTENSITY, INTENSITY << 40
    las.write(tmp_path / "a.laz")
    copy = labeled_copy(assert_holds_the_points(tmp_path / "a.laz"), tmp_path)
    assert copy["normal_2"] == pytest.approx(NORMALS[:, 2])
    assert (copy["pulse_width"].tolist(), copy["time"].tolist()) == (INTENSITY.tolist(), (INTENSITY << 40).tolist())


def test_e57_joins_its_scans_by_their_poses(tmp_path):
    names = ("cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue")
    shift = np.array([1.0, 2, 3])
    turned = (XYZ[20:] - shift) * [-1, -1, 1]
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(dict(zip(names, [*XYZ[:20].T, *RGB[:20].T], strict=True)))
        second = dict(zip(names, [*turned.T, *RGB[20:].T], strict=True))
        file.write_scan_raw(second, rotation=np.array([0.0, 0, 0, 1]), translation=shift)
    assert_holds_the_points(tmp_path / "a.e57")


def lines_of(*columns, separator=" "):
    return "".join(separator.join(f"{value:g}" for value in row) + "\n" for row in np.column_stack(columns))


TEXTS = {
    "color.xyz": lines_of(XYZ, RGB),
    "16 bits.xyz": lines_of(XYZ, RGB.astype(int) * 257),
    "fractions.xyz": lines_of(XYZ, RGB / 255),
    "normals first.xyz": lines_of(XYZ, NORMALS, RGB),
    "normals last.xyz": lines_of(XYZ, RGB, NORMALS),
    "alpha.xyz": lines_of(XYZ, RGB, np.full(50, 255)),
    "intensity.xyz": lines_of(XYZ, INTENSITY / 300, RGB),
    "CloudCompare.asc": "//X Y Z Intensity R G B\n50\n" + lines_of(XYZ, INTENSITY, RGB),
    "named.csv": '\ufeffRoom 1\n\n"Red","Green","Blue","X [m]","Y [m]","Z [m]"\n' + lines_of(RGB, XYZ, separator=","),
    "semicolons.txt": lines_of(XYZ, RGB, separator=";").replace(".", ",").replace("\n", ";\r\n") + ";;;;;;\r\n",
    "words.csv": "code,x,y,z,r,g,b\n" + "".join(f"a b,{line}\n" for line in lines_of(XYZ, RGB, separator=",").split()),
    "tabs.xyz": lines_of(XYZ, RGB, separator="\t").replace(".", ","),
    "commas and blanks.xyz": lines_of(XYZ, RGB, separator=", "),
    "two scans.pts": "25\n"
    + lines_of(XYZ[:25], INTENSITY[:25], RGB[:25])
    + "25\n"
    + lines_of(XYZ[25:], INTENSITY[25:], RGB[25:]),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_with_colors(tmp_path, name):
    (tmp_path / name).write_bytes(TEXTS[name].encode())
    assert_holds_the_points(tmp_path / name)


@pytest.mark.parametrize("others", [[], [INTENSITY], [NORMALS], [np.abs(NORMALS)]])
def test_text_without_colors(tmp_path, others):
    (tmp_path / "a.xyz").write_text(lines_of(XYZ, *others))
    assert_holds_the_points(tmp_path / "a.xyz", rgb=None)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", lines_of(XYZ, INTENSITY, RGB), "name the columns in a first line"),
        ("a.xyz", "1 2 3\n\n4 five 6\n7 8 9\n", "line 3 should hold 3 numbers, and is '4 five 6'"),
        ("a.csv", "x,y,z\n#N/A,2,3\n4,5,6\n", "line 2 should hold 3 numbers"),
        ("a.csv", "1,,3,4\n4,5,6,\n", "line 1 should hold 4 numbers"),
        ("a.pts", "60\n" + lines_of(XYZ), "it has 50 of 60 points"),
        ("a.xyz", "", "is empty"),
        *((f"a{suffix}", "hello\n" * 99, "a" + suffix) for suffix in (".xyz", ".ply", ".las", ".e57", ".glb", ".obj")),
    ],
)
def test_what_cannot_be_read_is_named_in_a_users_terms(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause) as refusal:
        read_cloud(tmp_path / name)
    assert not any(word in str(refusal.value) for word in ("Error", "0x", "b'", "\n"))
