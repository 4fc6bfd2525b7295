"""Explore, learn, try, and learn again: for a world or a robot, and free of both."""
