"""Choosing among item models: held-out prediction, the evidence on asymptotes, and a recommendation."""
