"""Starts the detector. Any parameter of the node can be given as an argument, such as min_score:=0.6."""

import atexit
import shutil
import time
from dataclasses import fields
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_path
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnShutdown
from launch.events import Shutdown, matches_action
from launch.events.process import ProcessExited, ShutdownProcess
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from sphere_rpn_core.pipeline.settings import PARAMETER_TYPES, Settings

PACKAGE = "sphere_rpn_ros"
CONFIG = get_package_share_path(PACKAGE) / "config"
CANNOT_START = 2  # the detector's status when a restart would fail in the same way
FIRST_DELAY = 2.0  # seconds before a restart; it doubles while the detector keeps dying early...
LONGEST_DELAY = 60.0  # ...up to this, and a run that lasts as long starts the count again

# Among parameter files, the pattern that first appears last wins, wherever its values stand. No other file has this
# one, so that what was typed wins over the parameter file and over a parent's SetParameter.
TYPED_ARGUMENTS = "/**/**/sphere_rpn"


def start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    config = Path(given["config"]).expanduser()
    if not config.is_file():
        raise RuntimeError(f"there is no parameter file at {config}")
    viewer = rviz(given) if IfCondition(LaunchConfiguration("rviz")).evaluate(context) else []
    detector = Node(
        package=PACKAGE,
        executable="detector_node",
        namespace=given["namespace"] or None,
        parameters=[config, typed_parameters(given)],
        remappings=[("/tf", given["tf"]), ("/tf_static", given["tf"] + "_static")],
        output="screen",
        on_exit=Supervisor(viewer).on_exit,
    )
    return [*viewer, detector]


def typed_parameters(given: dict[str, Any]) -> Path:
    """A parameter file of the arguments that were given. The node checks their values."""
    folder = Path(mkdtemp(prefix="sphere_rpn_"))  # it lasts as long as this launch, and so outlives a detector
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    values = {"respawn_dir": str(folder)}
    for name, kind in (PARAMETER_TYPES | {"use_sim_time": bool}).items():
        if text := given[name]:
            values[name] = text if kind is str else yaml.safe_load(text)
    path = folder / "arguments.yaml"
    path.write_text(yaml.safe_dump({TYPED_ARGUMENTS: {"ros__parameters": values}}))
    return path


def rviz(given: dict[str, Any]) -> list[Action]:
    namespace = given["namespace"] or None
    helper = Node(
        package=PACKAGE,
        executable="rviz_helper",
        namespace=namespace,
        remappings=[("/tf_static", given["tf"] + "_static")],
        output="screen",
    )
    window = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(CONFIG / "detector.rviz"), "-f", "sphere_rpn_fixed"],
        parameters=[{"use_sim_time": LaunchConfiguration("use_sim_time")}] if given["use_sim_time"] else None,
        remappings=[("/tf", given["tf"]), ("/tf_static", "sphere_rpn/view_frames")],
        on_exit=[stop(helper)],
    )
    return [window, helper]


def stop(process: Action) -> Action:
    return EmitEvent(event=ShutdownProcess(process_matcher=matches_action(process)))


class Supervisor:
    """Starts the detector again when it dies, unless it has said that this cannot help."""

    def __init__(self, viewer: list[Action]) -> None:
        self._viewer = viewer
        self._delay = FIRST_DELAY
        self._started = time.monotonic()

    def on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        if event.returncode == 0 or context.is_shutdown:
            return []
        if event.returncode == CANNOT_START:
            return [*map(stop, self._viewer), RegisterEventHandler(OnShutdown(on_shutdown=fail_if_idle))]
        now = time.monotonic()
        delay = FIRST_DELAY if now > self._started + LONGEST_DELAY else self._delay
        self._delay = min(2 * delay, LONGEST_DELAY)
        self._started = now + delay
        # The same command line, since a new Node would miss the namespace and parameters of a parent's group.
        again = ExecuteProcess(cmd=event.cmd, env=event.env, prefix="", output="screen", on_exit=self.on_exit)
        return [TimerAction(period=delay, actions=[again])]


def fail_if_idle(event: Shutdown, _: LaunchContext) -> None:
    """Gives `ros2 launch` a failing status. The other nodes of a launch file that includes this one keep running."""
    if event.reason == "idle":
        raise RuntimeError("the detector could not start; its message above says why")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(each.name, default_value="", description=each.metadata["description"])
                for each in fields(Settings)
            ),
            DeclareLaunchArgument(
                "config", default_value=str(CONFIG / "detector.yaml"), description="A parameter file."
            ),
            DeclareLaunchArgument("namespace", default_value="", description="Of the node, and of RViz."),
            DeclareLaunchArgument("tf", default_value="/tf", description="`tf` for transforms under the namespace."),
            DeclareLaunchArgument("use_sim_time", default_value="", description="Whether to follow /clock."),
            DeclareLaunchArgument("rviz", default_value="false", description="Whether to open RViz."),
            OpaqueFunction(function=start),
        ]
    )
