"""Learners of action values that are linear in a basis."""
