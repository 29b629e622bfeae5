"""Trait estimates for persons."""
