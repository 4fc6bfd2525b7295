"""Transitions, and the recordings that they come from."""
