"""The detector on a simulated camera. Add rviz:=true to watch."""

from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import ThisLaunchFileDir
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            IncludeLaunchDescription(PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/detector.launch.py"])),
            Node(package="sphere_rpn_ros", executable="simulated_camera", output="screen"),
        ]
    )
