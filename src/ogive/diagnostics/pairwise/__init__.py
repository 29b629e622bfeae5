"""Fit to the margins of single items and pairs: M2, C2, Q3 and LD X2."""
