"""The classical methods, and the papers' experiments."""
