"""The bridge. `machine` holds its rules, free of ROS; `node` connects them to the robot."""
