import math
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scenes
from launching import launched, started

# isort: split

from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.cloud.pointcloud2 import message_fields
from sphere_rpn_core.messages import builders
from sphere_rpn_core.messages.view_frames import FIXED
from sphere_rpn_ros.convert import filled

EXAMPLE = Path(__file__).parents[2] / "examples" / "goto_nearest_chair.py"
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ROBOT = """<launch>
  <group>
    <push-ros-namespace namespace="r1"/>
    <set_parameter name="use_sim_time" value="true"/>
    <include file="$(find-pkg-share sphere_rpn_ros)/launch/detector.launch.py">{arguments}</include>
  </group>
  <executable cmd="sleep 1000"/>
</launch>"""


def robot(folder, **arguments):
    """A robot's launch file, which includes the detector's and has a process of its own."""
    lines = "".join(f'<arg name="{name}" value="{value}"/>' for name, value in arguments.items())
    (folder / "robot.launch.xml").write_text(ROBOT.format(arguments=lines))
    return started("ros2", "launch", folder / "robot.launch.xml")


def test_arguments_hold_under_a_parents_parameters_and_after_a_respawn(tmp_path):
    config = tmp_path / "my robot.yaml"
    config.write_text("/r1/sphere_rpn: {ros__parameters: {min_score: 0.3, points: other, max_range: 4.0}}")
    with robot(tmp_path, config=config, min_score=0.9, points="/front") as launch:
        names = ("min_score", "points", "max_range", "use_sim_time")
        launch.until(lambda: "ready on" in launch.log())
        assert launch.parameters("/r1/sphere_rpn", *names) == [0.9, "/front", 4.0, True]

        os.kill(int(re.search(r"detector_node.*started with pid \[(\d+)", launch.log())[1]), signal.SIGKILL)
        launch.until(lambda: launch.log().count("ready on") == 2)
        assert launch.parameters("/r1/sphere_rpn", *names) == [0.9, "/front", 4.0, True]

        launch.process.send_signal(signal.SIGINT)
        assert launch.status() == 0
        assert re.search("detector_node.*finished cleanly", launch.log())


@pytest.mark.parametrize(
    ("argument", "cause"),
    [("min_score:=high", "min_score is 'high'"), ("config:=/no/such.yaml", "no parameter file at /no/such.yaml")],
)
def test_a_bad_argument_is_reported_once_and_fails_the_launch(argument, cause):
    with launched("detector", argument) as launch:
        assert launch.status() == 1
        assert launch.log().count(cause) == 1


def test_a_library_that_fails_to_load_is_named_once_and_the_robot_runs_on(tmp_path, monkeypatch):
    (tmp_path / "numba.py").write_text("import sys\nsys.types")  # as it fails beside an old `coverage`
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with robot(tmp_path) as launch:
        launch.until(lambda: "exit code 2" in launch.log())
        with pytest.raises(subprocess.TimeoutExpired):
            launch.process.wait(4)  # longer than a respawn takes
        assert launch.log().count("module 'sys' has no attribute 'types'") == 1
        assert "numba.py" in launch.log()
        assert "Traceback" not in launch.log()


def test_the_example_sends_the_demos_robot_to_a_chair():
    with launched("demo", "namespace:=r2", "tf:=tf") as launch:
        goals = launch.listen(PoseStamped, "/r2/goal_pose")
        maps = launch.listen(Detection3DArray, "/r2/sphere_rpn/objects")
        with started(sys.executable, EXAMPLE, "--ros-args", "-r", "__ns:=/r2") as example:
            goal = launch.until(lambda: goals)[0]
            assert example.status() == 0
            chair_id = re.search(r"going to chair (\d+)", example.log())[1]
        seen = launch.until(lambda: [each for seen in maps for each in seen.detections if each.id == chair_id])
    chair = seen[-1].bbox.center.position
    place = goal.pose.position
    heading = 2 * math.atan2(goal.pose.orientation.z, goal.pose.orientation.w)
    assert goal.header.frame_id == "map"
    assert 0.4 < math.hypot(chair.x - place.x, chair.y - place.y) < 2
    assert math.cos(math.atan2(chair.y - place.y, chair.x - place.x) - heading) > 0.9


@pytest.mark.skipif(not (shutil.which("rviz2") and shutil.which("xvfb-run")), reason="needs RViz and Xvfb")
def test_rviz_gets_an_upright_room_from_a_bare_camera_and_the_robots_transforms_stay_its_own():
    arguments = ["rviz:=true", "namespace:=r3", "tf:=tf", "use_sim_time:=true"]
    with started("xvfb-run", "-a", "ros2", "launch", "sphere_rpn_ros", "detector.launch.py", *arguments) as launch:
        assert launch.parameters("/r3/rviz", "use_sim_time") == [True]
        node = launch.node
        pictures = launch.listen(Image, "/r3/sphere_rpn/overlay")
        for_rviz = launch.listen(TFMessage, "/r3/sphere_rpn/view_frames", LATCHED)
        mount = builders.transforms(0, [("camera_link", "camera_optical", np.eye(4))])
        node.create_publisher(TFMessage, "/r3/tf_static", LATCHED).publish(filled(TFMessage(), mount))
        camera = node.create_publisher(PointCloud2, "/r3/points", 2)
        cloud = message_fields(scenes.cloud_of(scenes.view())) | {"header": builders.header(1, "camera_optical")}
        node.create_timer(0.5, lambda: camera.publish(filled(PointCloud2(), cloud)))
        launch.until(lambda: len(pictures) > 1)

        launch.until(lambda: node.count_subscribers("/r3/sphere_rpn/labeled_points"))
        launch.until(lambda: node.count_subscribers("/r3/tf") == 2)  # the detector and RViz
        assert [node.count_publishers(topic) for topic in ("/r3/tf", "/r3/tf_static", "/tf_static")] == [0, 1, 0]

    transforms = Buffer()
    for link in (link for message in for_rviz for link in message.transforms):
        transforms.set_transform_static(link, "test")
    camera_place = transforms.lookup_transform(FIXED, "camera_link", Time()).transform.translation
    assert builders.read_vector(camera_place) == pytest.approx([0, 0, scenes.POSE[2, 3]], abs=0.05)
    assert (pictures[0].encoding, pictures[0].width, len(pictures[0].data)) == ("rgb8", 640, 640 * 480 * 3)
