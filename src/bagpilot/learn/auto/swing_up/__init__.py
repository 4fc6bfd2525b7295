"""Swing-ups, by the gradient of a policy's cost through sampled rigid-body models."""
