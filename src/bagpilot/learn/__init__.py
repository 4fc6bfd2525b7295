"""Learners: samples in, a policy out."""
