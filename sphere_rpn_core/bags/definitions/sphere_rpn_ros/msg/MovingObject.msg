vision_msgs/Detection3D object  # in the fixed frame, with its box and the id that it has in `detections`
geometry_msgs/Vector3 velocity  # metres a second
