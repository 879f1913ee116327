"""The detector on a simulated camera. Add rviz:=true to watch."""

from launch.actions import IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, ThisLaunchFileDir
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    camera = Node(
        package="sphere_rpn_ros",
        executable="simulated_camera",
        namespace=LaunchConfiguration("namespace"),
        remappings=[("/tf", LaunchConfiguration("tf"))],
        output="screen",
        on_exit=[Shutdown(reason="the simulated camera has ended")],
    )
    detector = PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/detector.launch.py"])
    return LaunchDescription([IncludeLaunchDescription(detector), camera])
