"""Plays a bag through the live node on simulated time, and records its outputs for `sphere-rpn evaluate`."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, ThisLaunchFileDir
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription


def fail_with_any_process(event: ProcessExited, context: LaunchContext) -> None:
    """Only an exception gives `ros2 launch` a failing status."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed; its message above says why")


def generate_launch_description() -> LaunchDescription:
    detector = PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/detector.launch.py"])
    playback = Node(
        package="sphere_rpn_ros",
        executable="play_and_record",
        namespace=LaunchConfiguration("namespace"),
        arguments=[LaunchConfiguration("bag"), LaunchConfiguration("out")],
        output="screen",
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The recording to play."),
            DeclareLaunchArgument("out", description="A new folder for the outputs."),
            RegisterEventHandler(OnProcessExit(target_action=playback, on_exit=[Shutdown(reason="the bag has ended")])),
            RegisterEventHandler(OnProcessExit(on_exit=fail_with_any_process)),
            IncludeLaunchDescription(detector, launch_arguments=[("use_sim_time", "true")]),
            playback,
        ]
    )
