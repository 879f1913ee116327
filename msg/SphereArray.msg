# The objects of one cloud, best first, in the order of the detections with the same header.
std_msgs/Header header
Sphere[] spheres
