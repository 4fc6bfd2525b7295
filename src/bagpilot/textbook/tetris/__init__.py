"""Tetris on bitboards, and its learners. This needs Numba."""
