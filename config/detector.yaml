# Every parameter of the node, at its default. docs/node.md says what each does.
/**/sphere_rpn:
  ros__parameters:
    points: "points"
    depth: ""
    color: ""
    camera_info: ""
    depth_unit: "auto"
    weights: ""
    image_model: "auto"
    device: "auto"
    engine: "auto"
    threads: 0
    min_score: 0.5
    classes: ""
    max_range: 0.0
    max_rate: 0.0
    bbox: "sphere"
    fuse_frames: 1
    map_frame: "map"
    odom_frame: "odom"
    base_frame: "base_link"
    footprint_frame: "base_footprint"
    transform_wait: 0.2
    robot_radius: 0.2
    robot_length: 0.0
    obstacle_min_height: 0.05
    obstacle_max_height: 2.0
    obstacle_range: 5.0
    obstacle_memory: 3.5
    keepout_margins: "0.15, chair: 0.25"
    max_objects: 10000
    map_file: ""
    respawn_dir: ""
