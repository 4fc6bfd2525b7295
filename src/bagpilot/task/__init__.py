"""The task file, its expressions, and the path from signals to observations."""
