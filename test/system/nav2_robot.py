"""A simulated robot with one camera, driven by the real node and the real Nav2.

Simulated time advances only when the node has answered and Nav2 has caught up, and never faster than the wall clock,
on which Nav2's loops run. Each course lies at a place of its own, so that the programs can go on from one to the next.
"""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from ament_index_python.packages import get_package_prefix
from course import LENGTH, WIDTH
from courses import CAMERA
from geometry_msgs.msg import PolygonStamped, Twist
from live import Live
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from sphere_rpn_ros.srv import FindObjects
from vision_msgs.msg import Detection3DArray

from sphere_rpn_core.cloud.cloud import Cloud, point_columns
from sphere_rpn_core.cloud.pointcloud2 import message_fields, packed_color
from sphere_rpn_core.geometry.rigid import planar_pose
from sphere_rpn_core.messages import builders
from sphere_rpn_core.util.time import SECOND, nanoseconds
from sphere_rpn_ros.convert import filled

RADIUS = 0.2  # metres; Nav2 is told 0.22
STEP = 0.2  # seconds between frames
_STEPS_PER_CORRECTION = 5
_ODOMETRY_ERROR = 1.01  # of distances and angles
_LOCALIZER_NOISE = (0.01, 0.01, 0.003)  # metres, metres, radians
_ACCELERATION = np.array([2.5, 3.2])
_MAX_DETECTION_AGE = SECOND
_COURSE_SPACING = 30.0  # metres
_PATIENCE = 600  # seconds on the wall clock
_ROOT = Path(__file__).parents[2]
_SERVERS = {
    "nav2_controller": "controller_server",
    "nav2_planner": "planner_server",
    "nav2_behaviors": "behavior_server",
    "nav2_collision_monitor": "collision_monitor",
    "nav2_bt_navigator": "bt_navigator",
    "nav2_lifecycle_manager": "lifecycle_manager",
}


class Nav2Robot(Live):
    def __init__(self, folder):
        """The logs go into `folder`."""
        super().__init__("use_sim_time:=true", "max_rate:=1.7", "threads:=1", "image_model:=none", namespace="")
        self.folder = folder
        self.latest = {}
        self._programs = []
        self._courses = 0
        self._command = np.zeros(2)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._clock = self.node.create_publisher(Clock, "clock", 10)
        self._odometry = self.node.create_publisher(Odometry, "odom", 10)
        self._map = self.node.create_publisher(OccupancyGrid, "map", latched)
        self._points = self.node.create_publisher(PointCloud2, "points", 2)
        self._navigation = ActionClient(self.node, NavigateToPose, "navigate_to_pose")
        self._find_objects = self.node.create_client(FindObjects, "sphere_rpn/find_objects")
        self.node.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        self.listen("keepout")
        self._keep("sphere_rpn/obstacles", PointCloud2, 2)
        self._keep("sphere_rpn/detections", Detection3DArray, 2)
        self._keep("local_costmap/published_footprint", PolygonStamped, 1)
        self._keep("global_costmap/costmap", OccupancyGrid, latched)
        self._keep("global_costmap/sphere_rpn_layer", OccupancyGrid, latched)

    def nearest_chairs(self):
        future = self._find_objects.call_async(FindObjects.Request(class_id="chair"))
        self._executor.spin_until_future_complete(future, _PATIENCE)
        return future.result().objects

    def _keep(self, topic, kind, qos):
        self.node.create_subscription(kind, topic, lambda message: self.latest.update({topic: message}), qos)

    def _on_command(self, twist):
        self._command = np.array([twist.linear.x, twist.angular.z])

    def start(self, course):
        self.until(lambda: "ready on" in self.log(), 3 * _PATIENCE)
        self.enter(course)
        files = [_ROOT / "test/system/nav2_robot.yaml", _ROOT / "config/nav2.yaml"]
        arguments = ["--ros-args", *(word for file in files for word in ("--params-file", file))]
        commands = [["ros2", "launch", "sphere_rpn_ros", "keepout.launch.py"]]
        for package, program in _SERVERS.items():
            remap = [] if program == "collision_monitor" else ["-r", "cmd_vel:=cmd_vel_nav"]
            commands.append([Path(get_package_prefix(package), "lib", package, program), *arguments, *remap])
        with (self.folder / "nav2.log").open("w") as log:
            self._programs = [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
        self.until(self._is_active, _PATIENCE, meanwhile=self._tick)
        self.until(
            lambda: {"sphere_rpn/obstacles", "sphere_rpn/detections"} <= set(self.latest), _PATIENCE, self._glance
        )

    def _is_active(self):
        assert all(program.poll() is None for program in self._programs), self.nav2_log()
        return self.nav2_log().count("Managed nodes are active") == 2

    def nav2_log(self):
        return (self.folder / "nav2.log").read_text()

    def close(self):
        (self.folder / "node.log").write_text(self.log())
        for program in self._programs:
            program.send_signal(signal.SIGINT)
        for program in self._programs:
            try:
                program.wait(20)
            except subprocess.TimeoutExpired:  # it sleeps on the simulated clock
                program.kill()
        super().close()

    def enter(self, course):
        """Sets the robot down at the start. The static map holds the walls alone."""
        self.course = course
        self.origin = np.array([0, _COURSE_SPACING * self._courses])
        self._courses += 1
        self._to_map = planar_pose(*self.origin)
        self.pose = planar_pose(*course.start)  # in the course's frame
        self._in_odom = self._to_map @ self.pose
        self._correction = np.eye(4)
        self.velocity = np.zeros(2)
        self._command = np.zeros(2)
        self.path = []
        self.camera_is_on = True
        cells = np.pad(np.zeros((round(WIDTH / 0.05), round(LENGTH / 0.05)), np.int8), 1, constant_values=100)
        info = {"resolution": 0.05, "height": len(cells), "width": cells.shape[1]}
        info["origin"] = builders.pose([*(self.origin - 0.05), 0])
        message = {"header": builders.header(self.stamp, "map"), "info": info, "data": cells.ravel()}
        self._map.publish(filled(OccupancyGrid(), message))
        self._tick()

    def step(self):
        started = time.monotonic()
        before = self.stamp
        self._move()
        self._tick()
        if self.camera_is_on:
            self._show()
            self._wait_for("sphere_rpn/obstacles", self.stamp)
            self._wait_for("sphere_rpn/detections", self.stamp - _MAX_DETECTION_AGE)
        self._wait_for("local_costmap/published_footprint", before - SECOND // 5)
        while (rest := started + STEP - time.monotonic()) > 0:
            self._executor.spin_once(rest)

    def _wait_for(self, topic, stamp):
        self.until(lambda: topic in self.latest and nanoseconds(self.latest[topic].header.stamp) >= stamp, _PATIENCE)

    def until(self, condition, seconds=_PATIENCE, meanwhile=None):
        """Sleeps between messages, where the other tests' client polls: the programs under test need the cores."""
        deadline = time.monotonic() + seconds
        due = 0
        while not condition():
            assert time.monotonic() < deadline, self.log()
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 1
            self._executor.spin_once(0.5)

    def _move(self):
        """The base keeps to its last command for as long as it gets no other: only Nav2 can stop it."""
        self.velocity += np.clip(self._command - self.velocity, -STEP * _ACCELERATION, STEP * _ACCELERATION)
        self.pose = self.pose @ _arc(*STEP * self.velocity)
        self._in_odom = self._in_odom @ _arc(*STEP * self.velocity * _ODOMETRY_ERROR)
        self.path.append(self.pose[:2, 3])
        if len(self.path) % _STEPS_PER_CORRECTION == 0 and self.velocity.any():
            error = planar_pose(*self.course.hall.rng.numpy.normal(0, _LOCALIZER_NOISE))
            self._correction = self._to_map @ self.pose @ error @ np.linalg.inv(self._in_odom)

    def _tick(self):
        self.stamp += round(STEP * SECOND)
        header = builders.header(self.stamp, "odom")
        # A localiser dates its transform ahead, so that it holds until the next.
        self.send_transforms(self.stamp + SECOND // 2, [("map", "odom", self._correction)])
        links = [("odom", "base_footprint", self._in_odom), ("base_footprint", "camera", self.course.believed_mount)]
        self.send_transforms(self.stamp, links)
        twist = {"linear": {"x": float(self.velocity[0])}, "angular": {"z": float(self.velocity[1])}}
        self._odometry.publish(filled(Odometry(), {"header": header, "twist": {"twist": twist}}))
        self._clock.publish(filled(Clock(), {"clock": header["stamp"]}))

    def _glance(self):
        self._tick()
        self._show()

    def _show(self):
        sample = self.course.hall.look(self.pose @ self.course.mount, scene=self.course.scene)
        cloud = Cloud.of(point_columns(sample.xyz, None) | {"rgb": packed_color(sample.rgb)}, CAMERA.height)
        message = {"header": builders.header(self.stamp, "camera"), **message_fields(cloud)}
        self._points.publish(filled(PointCloud2(), message))

    def go_to(self, pose):
        """Sends a PoseStamped as Nav2's goal, and returns its handle."""
        future = self._navigation.send_goal_async(NavigateToPose.Goal(pose=pose))
        self.until(future.done, _PATIENCE)
        return future.result()

    def cancel(self, goal):
        goal.cancel_goal_async()
        result = goal.get_result_async()
        while not result.done():
            self.step()


def _arc(distance, angle):
    return planar_pose(distance * np.cos(angle / 2), distance * np.sin(angle / 2), angle)
