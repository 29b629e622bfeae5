"""A document as a file: one module for each format."""
