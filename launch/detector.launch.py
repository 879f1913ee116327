"""Starts the detector. Any parameter of the node can be given as an argument, such as min_score:=0.6."""

from dataclasses import fields

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription
from sphere_rpn_core.pipeline.settings import Settings

CONFIG = [FindPackageShare("sphere_rpn_ros"), "config"]


def detector(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # Only what was typed overrides the parameter file.
    typed = {each.name: type(each.default)(given[each.name]) for each in fields(Settings) if given[each.name]}
    clock = {"use_sim_time": LaunchConfiguration("use_sim_time")} if given["use_sim_time"] else {}
    parameters = [given["config"], typed | clock] if typed or clock else [given["config"]]
    return [
        Node(
            package="sphere_rpn_ros",
            executable="detector_node",
            namespace=given["namespace"] or None,
            parameters=parameters,
            remappings=[("/tf", given["tf"]), ("/tf_static", given["tf"] + "_static")],
            output="screen",
            respawn=True,
            respawn_delay=2.0,
        )
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(each.name, default_value="", description=each.metadata["description"])
                for each in fields(Settings)
            ),
            DeclareLaunchArgument(
                "config",
                default_value=PathJoinSubstitution([*CONFIG, "detector.yaml"]),
                description="A parameter file.",
            ),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("tf", default_value="/tf", description="`tf` for transforms under the namespace."),
            DeclareLaunchArgument("use_sim_time", default_value=""),
            DeclareLaunchArgument("rviz", default_value="false", description="Whether to open RViz."),
            OpaqueFunction(function=detector),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["-d", PathJoinSubstitution([*CONFIG, "detector.rviz"])],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
