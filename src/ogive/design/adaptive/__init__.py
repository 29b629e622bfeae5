"""Adaptive tests: one at a time, or a whole simulated population in step."""
