"""Sends Nav2 to the nearest chair, as soon as the detector has mapped one that the robot can stand in front of.

    python3 goto_nearest_chair.py
    python3 goto_nearest_chair.py --ros-args -p class_id:=sofa -p use_sim_time:=true

It needs nothing but ROS and this package's messages. In a package of your own, depend on sphere_rpn_ros.
"""

import time

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sphere_rpn_ros.msg import FoundObject
from sphere_rpn_ros.srv import FindObjects

RETRY_PERIOD = 1.0  # seconds
LOG_PERIOD = 10.0


class GoToObject(Node):
    def __init__(self) -> None:
        super().__init__("goto_nearest_chair")
        self.class_id = self.declare_parameter("class_id", "chair").value
        self.detector = self.create_client(FindObjects, "sphere_rpn/find_objects")
        self.goals = self.create_publisher(PoseStamped, "goal_pose", 1)  # Nav2's bt_navigator reads this

    def run(self) -> None:
        while rclpy.ok():
            if not self.goals.get_subscription_count():
                self.waiting(f"Nav2 to read {self.goals.topic_name}")
            elif found := self.nearest():
                self.go_to(found)
                return
            time.sleep(RETRY_PERIOD)

    def go_to(self, found: FoundObject) -> None:
        self.goals.publish(found.approach)  # a free place on the floor, facing the object
        self.goals.wait_for_all_acked(Duration(seconds=5))
        self.get_logger().info(f"going to {self.class_id} {found.object.id}, {found.distance:.1f} m away")

    def nearest(self) -> FoundObject | None:
        if not self.detector.service_is_ready():
            self.waiting("the detector")
            return None
        future = self.detector.call_async(FindObjects.Request(class_id=self.class_id))
        rclpy.spin_until_future_complete(self, future, timeout_sec=5.0)
        answer = future.result()
        if answer is None or not answer.success:
            self.waiting(f"the detector: {answer.message if answer else 'it did not answer'}")
            return None
        reachable = [found for found in answer.objects if found.approach_is_free]  # nearest first
        if not reachable:
            self.waiting(f"a {self.class_id} with room in front of it; {len(answer.objects)} mapped so far")
            return None
        return reachable[0]

    def waiting(self, what: str) -> None:
        self.get_logger().info(f"waiting for {what}", throttle_duration_sec=LOG_PERIOD)


def main() -> None:
    rclpy.init()
    try:
        GoToObject().run()
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
