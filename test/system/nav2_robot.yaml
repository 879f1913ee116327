# The simulated robot's own Nav2 parameters, over which config/nav2.yaml is laid unchanged. Sizes and tolerances are
# those of Nav2's example. For a busy computer, the controller runs at the camera's rate and servers wait longer.
/**:
  ros__parameters:
    use_sim_time: true

lifecycle_manager:
  ros__parameters:
    autostart: true
    bond_timeout: 0.0
    node_names: [controller_server, planner_server, behavior_server, collision_monitor, bt_navigator]

bt_navigator:
  ros__parameters:
    robot_base_frame: base_footprint
    bt_loop_duration: 200
    default_server_timeout: 20000
    wait_for_service_timeout: 60000
    navigators: [navigate_to_pose]
    navigate_to_pose:
      plugin: nav2_bt_navigator::NavigateToPoseNavigator
    error_code_names: [compute_path_error_code, follow_path_error_code]

controller_server:
  ros__parameters:
    controller_frequency: 5.0
    failure_tolerance: 0.3
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.5
      rotate_to_heading_angular_vel: 1.0

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner

behavior_server:
  ros__parameters:
    robot_base_frame: base_footprint
    behavior_plugins: [spin, backup, wait]
    spin:
      plugin: nav2_behaviors::Spin
    backup:
      plugin: nav2_behaviors::BackUp
    wait:
      plugin: nav2_behaviors::Wait

local_costmap:
  local_costmap:
    ros__parameters:
      update_frequency: 5.0
      publish_frequency: 0.5
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.05
      robot_radius: 0.22
      inflation_layer:
        cost_scaling_factor: 3.0
        inflation_radius: 0.7
      always_send_full_costmap: true

global_costmap:
  global_costmap:
    ros__parameters:
      update_frequency: 1.0
      publish_frequency: 1.0
      robot_base_frame: base_footprint
      resolution: 0.05
      robot_radius: 0.22
      track_unknown_space: true
      inflation_layer:
        cost_scaling_factor: 3.0
        inflation_radius: 0.7
      always_send_full_costmap: true

collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: cmd_vel_nav
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.2
    polygons: [FootprintApproach]
    FootprintApproach:
      type: polygon
      action_type: approach
      footprint_topic: /local_costmap/published_footprint
      time_before_collision: 1.2
      simulation_time_step: 0.1
      min_points: 6
