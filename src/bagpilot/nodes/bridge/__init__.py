"""The node that moves a real robot."""
