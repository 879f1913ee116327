"""Tells Nav2's keepout filter where the detector's mask is."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    detector = LaunchConfiguration("detector")
    server = "sphere_rpn_keepout_info"
    topics = {"filter_info_topic": [detector, "/keepout_info"], "mask_topic": [detector, "/keepout"]}
    return LaunchDescription(
        [
            DeclareLaunchArgument("detector", default_value="/sphere_rpn", description="The node's full name."),
            Node(package="nav2_map_server", executable="costmap_filter_info_server", name=server, parameters=[topics]),
            Node(
                package="nav2_lifecycle_manager",
                executable="lifecycle_manager",
                name="sphere_rpn_keepout_manager",
                parameters=[{"autostart": True, "node_names": [server]}],
            ),
        ]
    )
