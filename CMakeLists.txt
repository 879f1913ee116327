cmake_minimum_required(VERSION 3.20)
project(sphere_rpn_ros)

# The programs run on a virtual environment, whichever Python runs colcon: the one that -DVENV names, or the one that
# is active, or the folder `venv` in the workspace. Later builds remember it.
find_path(VENV pyvenv.cfg PATHS "$ENV{VIRTUAL_ENV}" "${CMAKE_BINARY_DIR}/../../venv" NO_DEFAULT_PATH)
if(VENV)
  set(PROGRAM_PYTHON "${VENV}/bin/python3")
  execute_process(COMMAND "${PROGRAM_PYTHON}" -c "import pytest" RESULT_VARIABLE lacks_pytest ERROR_QUIET)
  # The build itself needs ROS's tools, so it passes over an active environment that cannot see them.
  execute_process(COMMAND "${PROGRAM_PYTHON}" -c "import catkin_pkg, em" RESULT_VARIABLE lacks_tools ERROR_QUIET)
  if(lacks_tools)
    set(Python3_FIND_VIRTUALENV STANDARD)
    list(APPEND CMAKE_IGNORE_PATH "${VENV}/bin")
  endif()
else()
  message(WARNING "There is no virtual environment, so the node will run on the system's Python; see docs/install.md")
  set(PROGRAM_PYTHON "/usr/bin/env python3")
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/FoundObject.msg msg/MovingObject.msg msg/MovingObjectArray.msg msg/Sphere.msg msg/SphereArray.msg
  srv/DeleteObject.srv srv/EditObject.srv srv/FindObjects.srv srv/MapFile.srv
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs vision_msgs
)

ament_python_install_package(sphere_rpn_core)
# The generated messages already make up the Python package of this name, so its modules are added to that.
install(DIRECTORY sphere_rpn_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE PATTERN __init__.py EXCLUDE)
install(DIRECTORY config/ DESTINATION share/${PROJECT_NAME}/config)
install(DIRECTORY launch/ DESTINATION share/${PROJECT_NAME}/launch PATTERN __pycache__ EXCLUDE)

function(install_program name module)
  configure_file(bin/program.in programs/${name} @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(destination ${ARGN})
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/${name} DESTINATION ${destination})
  endforeach()
endfunction()
install_program(detector_node sphere_rpn_ros.main lib/${PROJECT_NAME})
install_program(simulated_camera sphere_rpn_ros.simulated_camera lib/${PROJECT_NAME})
install_program(rviz_helper sphere_rpn_ros.rviz_helper lib/${PROJECT_NAME})
install_program(play_and_record sphere_rpn_ros.play_and_record lib/${PROJECT_NAME})
install_program(demo sphere_rpn_ros.demo lib/${PROJECT_NAME})
install_program(sphere-rpn sphere_rpn_core.cli.main lib/${PROJECT_NAME} bin)

if(BUILD_TESTING AND NOT lacks_pytest)
  find_package(ament_cmake_pytest REQUIRED)
  if(VENV)
    set(test_python PYTHON_EXECUTABLE ${PROGRAM_PYTHON})
  endif()
  ament_add_pytest_test(tests test ${test_python} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
