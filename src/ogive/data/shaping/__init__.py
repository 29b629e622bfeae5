"""From named columns to items and persons: a table's shape, and each column's role."""
