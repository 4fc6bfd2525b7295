"""Difference equations of a few terms, linear or not, fitted through a Kalman filter."""
