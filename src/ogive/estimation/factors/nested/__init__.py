"""Bifactor and testlet models, by dimension reduction (Gibbons & Hedeker, 1992)."""
