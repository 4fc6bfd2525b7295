"""The ROS 2 nodes: the only importers of rclpy."""

# Fast DDS announces a participant every 3 s, so one missed announcement must fit in this.
SETTLE_SECONDS = 5.0
