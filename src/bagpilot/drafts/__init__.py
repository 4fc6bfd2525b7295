"""Drafts of task files, from what a user has: a bag, a log or a robot's description."""
