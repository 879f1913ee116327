# Merge these into your Nav2 parameters; docs/nav2.md explains them. Keep your own layers in `plugins`.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [sphere_rpn_layer, inflation_layer]
      filters: [sphere_rpn_keepout]
      sphere_rpn_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: obstacles clearing
        # The node has cut these clouds by height over the real floor, which need not be at z = 0.
        obstacles:
          topic: /sphere_rpn/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 3.0
        clearing:
          topic: /sphere_rpn/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.5
      sphere_rpn_keepout:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /sphere_rpn/keepout_info
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

global_costmap:
  global_costmap:
    ros__parameters:
      filters: [sphere_rpn_keepout]
      sphere_rpn_keepout:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /sphere_rpn/keepout_info
