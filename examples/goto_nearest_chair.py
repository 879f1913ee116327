"""Turns the nearest chair of the object map into a Nav2 goal, with the ecosystem's usual packages.

The service /sphere_rpn/find_objects answers this in one call; this shows how to work from the topics.
"""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points_numpy
from tf2_ros import Buffer, TransformListener
from tf_transformations import quaternion_from_euler
from vision_msgs.msg import Detection3DArray

STAND_OFF = 0.9  # metres from the chair's centre


class GoToChair(Node):
    def __init__(self) -> None:
        super().__init__("goto_nearest_chair")
        self.transforms = Buffer()
        self.listener = TransformListener(self.transforms, self)
        self.goals = self.create_publisher(PoseStamped, "goal_pose", 1)
        self.create_subscription(Detection3DArray, "sphere_rpn/objects", self.on_objects, 1)
        self.create_subscription(PointCloud2, "sphere_rpn/obstacles", self.on_obstacles, 1)
        self.room = 0.0
        self.sent = False

    def on_obstacles(self, cloud: PointCloud2) -> None:
        self.room = np.linalg.norm(read_points_numpy(cloud, ["x", "y", "z"]), axis=1).min(initial=math.inf)

    def on_objects(self, objects: Detection3DArray) -> None:
        chairs = [d.bbox.center.position for d in objects.detections if d.results[0].hypothesis.class_id == "chair"]
        frames = objects.header.frame_id, "base_footprint"
        if self.sent or not chairs or self.room < 0.3 or not self.transforms.can_transform(*frames, Time()):
            return
        robot = self.transforms.lookup_transform(*frames, Time()).transform.translation
        chair = min(chairs, key=lambda place: math.hypot(place.x - robot.x, place.y - robot.y))
        yaw = math.atan2(chair.y - robot.y, chair.x - robot.x)
        goal = PoseStamped(header=objects.header)
        goal.pose.position.x = chair.x - STAND_OFF * math.cos(yaw)
        goal.pose.position.y = chair.y - STAND_OFF * math.sin(yaw)
        turn = goal.pose.orientation
        turn.x, turn.y, turn.z, turn.w = quaternion_from_euler(0, 0, yaw)
        self.goals.publish(goal)
        self.get_logger().info(f"going to the chair at ({chair.x:.2f}, {chair.y:.2f})")
        self.sent = True


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(GoToChair())
