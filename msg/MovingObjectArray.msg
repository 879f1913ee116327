# People, and other objects that move by themselves, as all sensors have just seen them.
std_msgs/Header header
MovingObject[] objects
