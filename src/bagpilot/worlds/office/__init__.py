"""A robot with a lidar, in a building that a Nav2 map describes."""
