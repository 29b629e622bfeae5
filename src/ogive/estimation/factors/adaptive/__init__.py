"""Summing many factors out on nodes that are adapted to each person."""
