# The bounding sphere of one object, in metres.
geometry_msgs/Point center
float64 radius

string class_id  # the name of its class
float64 score    # 0 to 1
string id        # in the object map; empty without a fixed frame
