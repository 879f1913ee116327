"""Plays a bag through the live node on simulated time, and records its outputs for `sphere-rpn evaluate`."""

from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription, Shutdown, TimerAction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, ThisLaunchFileDir

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    bag, out, points, delay = map(LaunchConfiguration, ("bag", "out", "points", "delay"))
    recorded = ["^(", points, "|/tf|/tf_static|/sphere_rpn/detections|/sphere_rpn/objects)$"]
    detector = PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/detector.launch.py"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The recording to play."),
            DeclareLaunchArgument("out", description="A new folder for the outputs."),
            DeclareLaunchArgument("points", default_value="/points", description="The bag's cloud topic."),
            DeclareLaunchArgument("delay", default_value="10", description="Seconds that the node gets to start."),
            IncludeLaunchDescription(detector, launch_arguments=[("use_sim_time", "true")]),
            ExecuteProcess(
                cmd=["ros2", "bag", "record", "--use-sim-time", "-o", out, "--regex", recorded], output="screen"
            ),
            ExecuteProcess(
                cmd=["ros2", "bag", "play", bag, "--delay", delay, "--clock", "200"],
                output="screen",
                on_exit=[TimerAction(period=2.0, actions=[Shutdown(reason="the bag has ended")])],
            ),
        ]
    )
