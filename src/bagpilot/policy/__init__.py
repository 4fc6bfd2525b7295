"""Bases, policies and the policy file."""
