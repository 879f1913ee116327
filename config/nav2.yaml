# Merge these into your Nav2 parameters; docs/nav2.md explains them.
# - Keep your own layers in `plugins`, and your own sources in the collision monitor's `observation_sources`.
# - The keepout filter stands among the `plugins`, before inflation, so that the robot keeps clear of footprints.
# - The heights are wide open, since the node has cut the clouds by height over the real floor, wherever that is.
# - `raytrace_max_range` must not exceed `obstacle_max_range`, or rays erase what is not marked again.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [sphere_rpn_layer, sphere_rpn_keepout, inflation_layer]
      sphere_rpn_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: obstacles clearing
        obstacles:
          topic: /sphere_rpn/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 3.0
          expected_update_rate: 1.0
        clearing:
          topic: /sphere_rpn/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0
      sphere_rpn_keepout:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /sphere_rpn/keepout_info
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, sphere_rpn_layer, sphere_rpn_keepout, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
      sphere_rpn_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: obstacles clearing
        obstacles:
          topic: /sphere_rpn/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 3.0
          expected_update_rate: 1.0
        clearing:
          topic: /sphere_rpn/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0
      sphere_rpn_keepout:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /sphere_rpn/keepout_info
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# From Jazzy on, this stops the robot when the camera goes silent or blind, during recoveries too.
collision_monitor:
  ros__parameters:
    observation_sources: [sphere_rpn]
    sphere_rpn:
      type: pointcloud
      topic: /sphere_rpn/obstacles
      min_height: -100.0
      max_height: 100.0
      source_timeout: 0.6
