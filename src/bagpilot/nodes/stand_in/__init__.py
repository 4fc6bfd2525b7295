"""The simulator in the place of hardware."""
