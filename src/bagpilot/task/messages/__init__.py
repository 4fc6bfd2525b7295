"""Between a robot's messages and a task's numbers, with no ROS import."""
