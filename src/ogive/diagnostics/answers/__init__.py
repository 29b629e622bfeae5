"""Fit of each item and each person to the answers given."""
