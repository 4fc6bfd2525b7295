"""Starting nodes together, with or without `ros2 launch`."""
