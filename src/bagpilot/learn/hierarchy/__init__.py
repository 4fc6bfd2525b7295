"""Offline DPC-HRL: subgoals found in a recording, and two levels of control learned from it."""
