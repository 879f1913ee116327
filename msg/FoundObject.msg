vision_msgs/Detection3D object      # in the fixed frame, with its tight box
float64 distance                    # metres over the floor from the robot to its centre
geometry_msgs/PoseStamped approach  # a free place on the floor, facing it
bool approach_is_free               # false if no place is known where the robot fits
