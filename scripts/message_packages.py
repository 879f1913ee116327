"""Writes vision_msgs and tf2_msgs packages from their field lists, since the ROS wheels lack them."""

import shutil
import sys
from pathlib import Path

DEFINITIONS = Path(__file__).parents[1] / "sphere_rpn_core" / "bags" / "definitions"
MANIFEST = """<package format="3">
  <name>{name}</name> <version>0.0.0</version> <description>The messages that sphere_rpn_ros uses</description>
  <maintainer email="maintainers@example.invalid">The sphere_rpn_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend> <depend>geometry_msgs</depend> <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${{CMAKE_CURRENT_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{messages}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""

for name in ("vision_msgs", "tf2_msgs"):
    package = Path(sys.argv[1], name)
    if not package.exists():
        shutil.copytree(DEFINITIONS / name, package)
        (package / "package.xml").write_text(MANIFEST.format(name=name))
        (package / "CMakeLists.txt").write_text(CMAKE.format(name=name))
