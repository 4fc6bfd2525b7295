"""Simulated plants that give signals and take commands, as hardware does."""
