"""Designing a test: sample sizes, short forms, adaptive testing, and many tables at once."""
