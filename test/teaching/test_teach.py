import json

import numpy as np
import pytest
import scenes
from PIL import Image
from robots import Robot

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.cli.main import main
from sphere_rpn_core.cloud.gravity import find_gravity_frame
from sphere_rpn_core.geometry.rigid import transform_points
from sphere_rpn_core.model.weights import load_weights
from sphere_rpn_core.simulation.rooms.materials import Material
from sphere_rpn_core.teaching.frame_folder import FrameFolder, write_frames
from sphere_rpn_core.vision.picture import picture_of
from sphere_rpn_core.vision.storage import heads_of

CONE = (2.1, 2.5)


def look(x, y, cone=CONE):
    """The lounge with a traffic cone in it, and the cone's pixels."""
    room = scenes.lounge()
    room.shape.start("clutter")
    room.shape.lathe((*cone, 0), [(0.17, 0), (0.03, 0.5), (0, 0.5)], Material(1, 0.35, 0.05))
    pose = scenes.camera_pose((x, y, 1.0), np.arctan2(cone[1] - y, cone[0] - x) + 0.1, 0.35)
    view = scenes.look(room, pose)
    return view, pose, (view.label == CLASSES.index("clutter")) & (transform_points(pose, view.xyz)[:, 2] < 1)


def outlined_folder(folder, label, places):
    frames = {}
    for number, place in enumerate(places):
        view, _, is_cone = look(*place)
        frames[f"{number}"] = picture_of(view.xyz, view.rgb), view.xyz, find_gravity_frame(view.xyz, "optical")
        pixels = np.argwhere(is_cone.reshape(180, 240))[:, ::-1]
        box = {"label": label, "shape_type": "rectangle", "points": [pixels.min(0).tolist(), pixels.max(0).tolist()]}
        (folder / "color").mkdir(parents=True, exist_ok=True)
        (folder / "color" / f"{number}.json").write_text(
            json.dumps({"shapes": [box], "imagePath": f"{number}.jpg", "imageWidth": 240, "imageHeight": 180})
        )
    write_frames(folder, frames)
    return folder


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    root = tmp_path_factory.mktemp("taught")
    frames = outlined_folder(root / "frames", "traffic cone", [(0.6, 2.4), (1.0, 1.4), (0.9, 3.5)])
    assert main(["teach", str(frames), "--out", str(root / "mine.safetensors")]) == 0
    return root / "mine.safetensors"


def test_a_class_taught_from_boxes_is_found_elsewhere_and_the_old_ones_stay(taught, detector):
    mine = Detector.load(taught)
    assert mine.classes == (*detector.classes, "traffic cone")
    view, pose, is_cone = look(0.5, 2.0, cone=(1.9, 2.9))
    before, after = (each.detect(view.xyz, view.rgb) for each in (detector, mine))
    (cone,) = [found for found in after.objects if found.label == "traffic cone"]
    assert transform_points(pose, cone.center)[:2] == pytest.approx((1.9, 2.9), abs=0.2)
    assert cone.box.size[2] == pytest.approx(0.5, abs=0.15)
    assert (after.semantic[is_cone] == mine.classes.index("traffic cone")).mean() > 0.7
    assert (after.semantic == before.semantic)[~is_cone].mean() > 0.98
    assert Image.open(f"{taught}.png").size == (1440, 360)


def test_a_taught_class_reaches_the_map(taught):
    robot = Robot(Detector.load(taught))
    for y in np.arange(1.6, 3.4, 0.3):
        view, pose, _ = look(0.6, y)
        robot.see(view, pose)
    (place,) = [center for label, center in robot.objects().values() if label == "traffic cone"]
    assert place[:2] == pytest.approx(CONE, abs=0.2)


def test_teaching_again_adds_frames_and_classes_and_states_traits(taught, cli, tmp_path):
    (out := tmp_path / "mine.safetensors").write_bytes(taught.read_bytes())
    status, said, _ = cli("teach", outlined_folder(tmp_path / "more", "Traffic_Cone", [(0.5, 3.0)]), "--out", out)
    assert (status, "needs more frames" in said) == (0, True)
    dataset = scenes.write_images(tmp_path / "dataset", [scenes.view()])
    assert cli("teach", dataset, "--out", out, "--trait", "charging_dock.moves=true")[0] == 0
    cone, dock = heads_of(load_weights(out).attachment).taught
    assert (cone.name, len(cone.examples.frame.unique()), cone.traits.moves) == ("traffic cone", 4, False)
    assert (dock.name, dock.traits.moves) == ("charging dock", True)


@pytest.mark.parametrize(
    ("label", "options", "cause"),
    [
        ("Chair", [], "only classes that the weights know"),
        ("cone, orange", [], "separated by commas"),
        ("cone", ["--trait", "cone.flies=true"], "unknown key 'flies'"),
        ("cone", ["--image-model", "none"], "needs the image model"),
    ],
)
def test_what_cannot_be_taught_is_refused(cli, tmp_path, label, options, cause):
    out = tmp_path / "mine.safetensors"
    status, _, error = cli("teach", outlined_folder(tmp_path, label, [(0.6, 2.4)]), "--out", out, *options)
    assert (status, cause in error, out.exists()) == (2, True, False)


def test_another_file_is_never_replaced(cli, tmp_path):
    (out := tmp_path / "thesis.pdf").write_text("years of work")
    assert cli("teach", tmp_path, "--out", out)[0] == 2
    assert out.read_text() == "years of work"


def test_frames_come_out_of_a_bag_varied_and_with_their_geometry(cli, tmp_path):
    assert cli("generate", tmp_path / "bag", "--bag", "--frames", 8)[0] == 0
    assert cli("frames", tmp_path / "bag", "--out", tmp_path / "frames", "--count", 3)[0] == 0
    folder = FrameFolder(tmp_path / "frames")
    frames = [folder.frame(name) for name in folder.names]
    assert len({frame.rgb.tobytes() for frame in frames}) == 3
    assert [frame.floor for frame in frames] == pytest.approx([-1.2] * 3, abs=0.05)
    assert min(np.nanmedian(frame.xyz[-5:] @ frame.up) for frame in frames) == pytest.approx(-1.2, abs=0.05)
    assert "name a new folder" in cli("frames", tmp_path / "bag", "--out", tmp_path / "frames")[2]
