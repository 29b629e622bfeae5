"""Distributions of the trait, and the grids that integrate over them."""
