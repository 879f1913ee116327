<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>sphere_rpn_ros</name>
  <version>0.2.0</version>
  <description>Tells an indoor robot which objects surround it: point clouds in; spheres, classes and labelled points out.</description>
  <maintainer email="maintainers@example.invalid">The sphere_rpn_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <depend>vision_msgs</depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>bond</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- rviz:=true -->
  <exec_depend>rviz2</exec_depend>

  <!-- evaluate.launch.py -->
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>rosbag2_interfaces</exec_depend>
  <exec_depend>rosbag2_py</exec_depend>
  <exec_depend>rosbag2_storage_default_plugins</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>

  <!-- keepout.launch.py -->
  <exec_depend>nav2_lifecycle_manager</exec_depend>
  <exec_depend>nav2_map_server</exec_depend>

  <!-- The other Python libraries go into a virtual environment; see docs/install.md. -->
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>nav2_behaviors</test_depend>
  <test_depend>nav2_bt_navigator</test_depend>
  <test_depend>nav2_collision_monitor</test_depend>
  <test_depend>nav2_controller</test_depend>
  <test_depend>nav2_navfn_planner</test_depend>
  <test_depend>nav2_planner</test_depend>
  <test_depend>nav2_regulated_pure_pursuit_controller</test_depend>
  <test_depend>rosgraph_msgs</test_depend>
  <test_depend>tf2_ros_py</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
