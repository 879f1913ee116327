"""The output topics and their ROS messages, as plain dictionaries."""
