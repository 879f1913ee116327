"""What RViz is sent: markers, the overlay and the frames of the view."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from sphere_rpn_core import Box, DetectedObject, Detections
from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.gravity import GravityFrame
from sphere_rpn_core.geometry.rigid import pose_matrix, transform_points
from sphere_rpn_core.messages import markers
from sphere_rpn_core.messages.display import Display
from sphere_rpn_core.messages.view_frames import FIXED, GROUND, ground_pose, view_frames
from sphere_rpn_core.sensors.frame import DetectedFrame, Frame, PosedFrame
from sphere_rpn_core.util.time import SECOND

ROOT = Path(__file__).parents[2]
LIDAR = pose_matrix([0, 0, 0.4, 0, 0, 0, 1])  # each is a sensor's pose over the floor, looking along x
CAMERA = pose_matrix([0, 0, 1.2, -0.6, 0.6, -0.37, 0.37])
ON_ITS_SIDE = CAMERA @ pose_matrix([0, 0, 0, 0, 0, 1, 1])


def detected(pose=CAMERA, places=(), sensor="front", stamp=0, **poses):
    """A frame of a wall, with a chair at each place on the floor."""
    to_cloud = np.linalg.inv(pose)
    rows, columns = np.indices((60, 80)).reshape(2, -1)
    xyz = np.column_stack([columns / 40 - 1, rows / 40 - 0.75, np.full(len(rows), 2)]).astype(np.float32)
    if pose is LIDAR:
        xyz[::2] *= -1
    ground = GravityFrame(pose[:3, :3], transform_points(to_cloud, np.array([2.0, 1, 0])), True)
    boxes = [Box.upright(np.array([x, y, 0.45, 0.5, 0.5, 0.9, 0.3])).transformed(to_cloud) for x, y in places]
    chairs = [DetectedObject(label="chair", score=0.8, center=b.center, radius=0.5, box=b, points=9) for b in boxes]
    found = Detections(chairs, np.full(len(xyz), -1), np.zeros(len(xyz), int), ground)
    frame = Frame(sensor, stamp, f"/{sensor}", Cloud.of(point_columns(xyz, None)))
    posed = PosedFrame(frame=frame, gravity_frame=ground, **poses)
    return DetectedFrame(posed=posed, found=found, ids=[""] * len(chairs), seconds=0)


@pytest.mark.parametrize("pose", [LIDAR, CAMERA, ON_ITS_SIDE], ids=["lidar", "camera", "on its side"])
def test_the_ground_frame_is_on_the_floor_under_the_sensor(pose):
    assert pose @ ground_pose(detected(pose).posed) == pytest.approx(np.eye(4), abs=1e-6)


@pytest.mark.parametrize(
    ("map_frame", "to_odom", "parent"), [("", None, GROUND), ("odom", CAMERA, "odom"), ("odom", None, GROUND)]
)
def test_the_view_hangs_from_the_robots_frames_and_gives_none_a_parent(map_frame, to_odom, parent):
    links = view_frames(detected(to_odom=to_odom).posed, map_frame)["transforms"]
    assert {link["child_frame_id"]: link["header"]["frame_id"] for link in links} == {GROUND: "front", FIXED: parent}


def test_names_of_a_huddle_of_chairs_stay_apart_in_the_view_that_rviz_opens_with():
    view = yaml.safe_load((ROOT / "config" / "detector.rviz").read_text())["Visualization Manager"]["Views"]["Current"]
    assert view["Target Frame"] == GROUND
    pitch = view["Pitch"]
    focus = np.array([*view["Focal Point"].values()]) + np.array([0, 0, view["Distance"] / 5])
    assert (*focus, view["Distance"], pitch) == pytest.approx(
        (*markers.VIEW_FOCUS, markers.VIEW_DISTANCE, markers.VIEW_PITCH)
    )
    result = detected(places=[(2 + 0.1 * step, 0.05 * step) for step in range(6)])
    shown = markers.frame_markers([result], [])["markers"][1:]
    assert len({(marker["ns"], marker["id"]) for marker in shown}) == len(shown)
    assert all(0 < marker["scale"]["x"] < 0.1 for marker in shown if "text" in marker)  # a space's width

    plates = [marker for marker in shown if marker["ns"] == "names" and "points" in marker]
    places = transform_points(CAMERA, np.array([[*plate["pose"]["position"].values()] for plate in plates])) - focus
    depth = places @ [np.cos(pitch), 0, -np.sin(pitch)] + view["Distance"]
    on_screen = np.column_stack([places[:, 1], places @ [np.sin(pitch), 0, np.cos(pitch)]]) / depth[:, None]
    sizes = np.array([[plate["scale"]["x"], plate["scale"]["y"]] for plate in plates]) / depth[:, None]
    overlaps = (np.abs(on_screen[:, None] - on_screen) < (sizes[:, None] + sizes) / 2).all(2)
    assert overlaps.sum() == len(plates) == 6


def test_the_overlay_keeps_to_one_camera_until_that_falls_silent():
    display = Display()

    def shown(sensor, seconds, pose=CAMERA):
        result = detected(pose, sensor=sensor, stamp=seconds * SECOND)
        display.add_frame(result)
        return list(display.overlays(result, ["overlay", "overlay_n"]))

    assert shown("lidar", 0, LIDAR) == []
    assert shown("front", 0) == ["overlay", "overlay_n"]
    assert shown("back", 1) == ["overlay_n"]
    assert shown("back", 5) == ["overlay", "overlay_n"]
    assert shown("front", 5) == ["overlay_n"]
