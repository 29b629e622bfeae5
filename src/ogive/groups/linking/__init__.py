"""Putting separately calibrated forms on one scale, and converting their totals."""
