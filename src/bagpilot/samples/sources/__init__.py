"""Transitions from each kind of recording: a bag of states, a robot's bag, a CSV log."""
