vision_msgs/Detection3D object      # in the fixed frame, with its box, its class hypotheses and its covariance
float64 distance                    # metres over the floor from the robot to its centre
geometry_msgs/PoseStamped approach  # a free place on the floor, facing it
bool approach_is_free               # false if no place is known where the robot fits

string name                        # that a user gave it, or empty
bool pinned                        # by a user, so that it neither moves nor goes
builtin_interfaces/Time last_seen  # zero if unknown
geometry_msgs/Vector3 front        # the unit vector that it faces; zero if it has no front, or that is unknown
