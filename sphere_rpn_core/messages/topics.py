"""The output topics. To add one, name it here and send it from `outputs`."""

TYPES = {
    "detections": "vision_msgs/msg/Detection3DArray",
    "spheres": "sphere_rpn_ros/msg/SphereArray",
    "labeled_points": "sensor_msgs/msg/PointCloud2",
    "markers": "visualization_msgs/msg/MarkerArray",
    "overlay": "sensor_msgs/msg/Image",
    "view_frames": "tf2_msgs/msg/TFMessage",
    "label_info": "vision_msgs/msg/LabelInfo",
    "objects": "vision_msgs/msg/Detection3DArray",
    "moving_objects": "sphere_rpn_ros/msg/MovingObjectArray",
    "object_markers": "visualization_msgs/msg/MarkerArray",
    "obstacles": "sensor_msgs/msg/PointCloud2",
    "clearing": "sensor_msgs/msg/PointCloud2",
    "keepout": "nav_msgs/msg/OccupancyGrid",
}
LATCHED = ("label_info", "objects", "object_markers", "keepout", "view_frames")
LIVE_ONLY = ("overlay", "view_frames")  # replay leaves these out, numbered or not
PER_SENSOR = ("obstacles", "clearing")  # Nav2 keeps only the last cloud of each source


def topic_types(sensors: int) -> dict[str, str]:
    """With several sensors, each also gets the `PER_SENSOR` topics and `overlay` under its number, from 1."""
    numbers = range(1, sensors + 1) if sensors > 1 else ()
    return TYPES | {f"{name}_{number}": TYPES[name] for name in (*PER_SENSOR, "overlay") for number in numbers}


def is_sensor_topic(topic: str) -> bool:
    """False for topics that no sensor makes: those of a detector like this one, and Nav2's debugging aids."""
    return not topic.rpartition("/")[2].startswith(("labeled_points", "overlay", *PER_SENSOR, "voxel_", "cost_cloud"))
